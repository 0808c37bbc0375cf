// Makes an OpenCL kernel of shallow.h.

__kernel void run(__global const u8* restrict source, __global u8* destination,
                  const shallow_args args) {
#if ON_CPU
  const i32* offsets = args.offsets;
#else
  // An argument that is indexed by a variable would be copied to each thread's private memory.
  __local i32 offsets[SHALLOW_DEPTH];
  if (thread_index() == 0) {
    RS_UNROLL
    for (u32 i = 0; i < SHALLOW_DEPTH; ++i) offsets[i] = args.offsets[i];
  }
  block_barrier();
#endif
  reduce_shallow(source, destination, &args, offsets);
}
