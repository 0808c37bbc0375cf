// Makes an OpenCL kernel of read.h.

__kernel void run(__global const u8* source, __global u32* sink, const read_args args) {
  read_block(source, sink, &args);
}
