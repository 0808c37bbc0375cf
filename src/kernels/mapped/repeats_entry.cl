__kernel void run(__global u8* scratch, __global const u8* source_list,
                  __global const u8* destination_list, __global u32* fault,
                  const repeats_args args) {
  find_repeats(scratch, source_list, destination_list, fault, &args);
}
