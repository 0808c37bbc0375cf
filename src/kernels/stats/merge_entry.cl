// Makes an OpenCL kernel of merge.h.

__kernel void run(__global const share* parts, __global u8* count, __global u8* mean,
                  __global u8* var, __global u8* std, __global u8* low, __global u8* high,
                  const merge_args args) {
  RS_LOCAL share shares[STATS_THREADS];
  const destinations to = {{count, mean, var, std, low, high}};
  merge_block(parts, &to, &args, shares);
}
