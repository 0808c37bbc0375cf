// Makes the slot kernel or the row kernel.

#ifdef IN_MANY_BUFFERS
// A kernel reaches only the buffers that it is given, so this one is given MOST_SOURCES.
// clang-format off
#define EIGHT(X, n) X(n, 0) X(n, 1) X(n, 2) X(n, 3) X(n, 4) X(n, 5) X(n, 6) X(n, 7)
#define EACH_SOURCE(X) EIGHT(X, 0) EIGHT(X, 1) EIGHT(X, 2) EIGHT(X, 3) EIGHT(X, 4) EIGHT(X, 5) EIGHT(X, 6) EIGHT(X, 7)
#define PARAMETER(high, low) __global const u8* source_##high##low,
#define LIST(high, low) sources[8 * high + low] = source_##high##low;
#define SOURCES EACH_SOURCE(PARAMETER)
// clang-format on
#else
#define SOURCES __global const u8 *source,
#endif

__kernel void run(__global u8* destination, __global const u8* values, __global const u8* indices,
                  __global u32* fault, SOURCES __global const mapped_args* restrict args,
                  __local uint4* shared) {
#ifdef IN_MANY_BUFFERS
  __global const u8* __local sources[MOST_SOURCES];
  if (thread_index() == 0) {
    EACH_SOURCE(LIST)
  }
  block_barrier();
  const mapped_arrays all = {destination, values, indices, fault, sources, args};
#else
  const mapped_arrays all = {destination, values, indices, fault, source, args};
#endif
#ifdef ITERATIONS
  copy_slots(&all, shared);
#else
  copy_rows(&all, (__local u8*)shared);
#endif
}
