__kernel void run(__global u8* bytes, __global u8* numbers, __global const u8* table,
                  const packing_args args, __local uint4* smem) {
#if PACKS
  pack_tile(bytes, numbers, table, &args, (__local u32*)smem);
#else
  unpack_tile(bytes, numbers, table, &args, (__local u8*)smem);
#endif
}
