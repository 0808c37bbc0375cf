// Makes an OpenCL kernel of read.h.

__kernel void run(__global const u8* source, i64 offset, u64 vectors, __global u32* sink,
                  u32 never) {
  read_block(source + offset, vectors, sink, never);
}
