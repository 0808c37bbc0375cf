// Makes the strip kernel or the pixel kernel.

__kernel void run(__global u8* destination, __global const u8* values, __global const u8* tables,
                  __global const u8* source, __global const u8* source_u,
                  __global const u8* source_v, const frame_args args, __local uint4* shared) {
  const frame_arrays all = {destination, values, tables, source, source_u, source_v, &args};
#ifdef CHANNELS
  resize_strip(&all, (__local u8*)shared);
#else
  resize_pixel(&all, (__local u8*)shared);
#endif
}
