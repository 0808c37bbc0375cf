__kernel void run(__global u8* scratch, __global const u8* indices, __global u32* fault,
                  const repeats_args args) {
  find_repeats(scratch, indices, fault, &args);
}
