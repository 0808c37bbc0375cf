// Makes OpenCL kernels of the shared bodies. A program holds one, chosen by its -D options.

#if TILED

__kernel void run(__global const u8* restrict source, __global u8* restrict destination,
                  __global const u8* restrict tables, const copy_args args,
                  __local uint4* staging) {
  copy_tile(source, destination, tables, &args, (__local u8*)staging);
}

#else

__kernel void run(__global const u8* restrict source, __global u8* restrict destination,
                  __global const u8* restrict tables, const copy_args args) {
  copy_element(source, destination, tables, &args);
}

#endif
