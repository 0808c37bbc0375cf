// Makes an OpenCL kernel of reduce.h. The -D options choose the variant.

__kernel void run(__global const u8* restrict source, __global moments* parts, __global u8* count,
                  __global u8* mean, __global u8* var, __global u8* std, __global u8* low,
                  __global u8* high, const stats_args args) {
  RS_LOCAL share shares[STATS_THREADS];
  // An argument that is indexed by a variable would be copied to each thread's private memory.
  RS_LOCAL stats_axis axes[STATS_MAX_AXES];
  if (thread_index() == 0) {
    RS_UNROLL
    for (u32 i = 0; i < STATS_MAX_AXES; ++i) {
      if (i < args.reduced_rank + args.kept_rank) axes[i] = args.axes[i];
    }
  }
  block_barrier();
  const destinations to = {{count, mean, var, std, low, high}};
  reduce_block(source, parts, &to, &args, axes, shares);
}
