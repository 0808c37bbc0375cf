__kernel void run(__global const u8* restrict source, __global u8* restrict destination,
                  __global const u8* restrict tables, const copy_args args,
                  const tile_batch_args batch, __local uint4* staging) {
  copy_batch_tile(source, destination, tables, &args, &batch, (__local u8*)staging);
}
