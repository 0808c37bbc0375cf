__kernel void run(__global u8* pairs, __global const u8* values, __global const u8* scale,
                  __global const u8* bias, __global const u8* mean, __global const u8* deviation,
                  const fold_args args) {
  fold_scales(pairs, values, scale, bias, mean, deviation, &args);
}
