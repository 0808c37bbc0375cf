__kernel void run(__global const u8* source, __global u8* destination, __global u8* scales,
                  __global u32* maxima, __global const u8* zeros, __global const u8* tensor_scale,
                  __global const quantize_args* restrict args, __local uint4* shared) {
#if DIRECT_SLOTS
  quantize_directly(source, destination, scales, maxima, zeros, tensor_scale, args,
                    (__local u32*)shared);
#else
  quantize_tile(source, destination, scales, maxima, zeros, tensor_scale, args,
                (__local u8*)shared);
#endif
}
