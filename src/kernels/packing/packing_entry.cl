__kernel void run(__global u8* bytes, __global u8* numbers, __global const u8* table,
                  const packing_args args, __local u32* smem) {
  move_packed_tile(bytes, numbers, table, &args, smem);
}
