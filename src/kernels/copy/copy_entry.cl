// Makes OpenCL kernels of the shared bodies. A program holds one, chosen by its -D options.

#if TILED

__kernel void run(__global const u8* restrict source, __global u8* restrict destination,
                  __global const u8* restrict tables, __global const u8* restrict values,
                  const copy_args args, __local uint4* staging) {
  copy_tile(source, destination, tables, values, &args, (__local u8*)staging);
}

#elif TRANSPOSING

__kernel void run(__global const u8* restrict source, __global u8* restrict destination,
                  __global const u8* restrict values, const transposing_args args,
                  __local uint4* staging) {
  copy_transposing(source, destination, values, &args, block_index(), (__local u8*)staging);
}

#else

__kernel void run(__global const u8* restrict source, __global u8* restrict destination,
                  __global const u8* restrict values, const direct_args args) {
  copy_directly(source, destination, values, &args);
}

#endif
