// Makes the slot kernel or the row kernel.

#ifdef IN_MANY_BUFFERS
// A kernel reaches only the buffers that it is given, so this one is given MOST_SOURCES.
// clang-format off
#define EIGHT(X, n) X(n, 0) X(n, 1) X(n, 2) X(n, 3) X(n, 4) X(n, 5) X(n, 6) X(n, 7)
#define EACH_SOURCE(X) EIGHT(X, 0) EIGHT(X, 1) EIGHT(X, 2) EIGHT(X, 3) EIGHT(X, 4) EIGHT(X, 5) EIGHT(X, 6) EIGHT(X, 7)
#define PARAMETER(high, low) __global const u8* source_##high##low,
#define LIST(high, low) buffers[8 * high + low] = source_##high##low;
#define SOURCE_PARAMETERS EACH_SOURCE(PARAMETER)
// clang-format on
#else
#define SOURCE_PARAMETERS __global const u8 *source,
#endif

__kernel void run(__global u8* destination, __global const u8* scales, __global const u8* values,
                  __global const u8* source_list, __global const u8* destination_list,
                  __global u32* fault, SOURCE_PARAMETERS __global const mapped_args* restrict args,
                  __local uint4* shared) {
#ifdef IN_MANY_BUFFERS
  __global const u8* __local buffers[MOST_SOURCES];
  if (thread_index() == 0) {
    EACH_SOURCE(LIST)
  }
  block_barrier();
  __global const u8* __local* const source = buffers;
#endif
  const mapped_arrays all = {destination,
                             scales,
                             values,
                             source_list,
                             destination_list,
                             fault,
                             source,
                             find_sources(args, values, SOURCES),
                             args};
#ifdef ITERATIONS
  copy_slots(&all, block_index(), false, shared);
#else
  copy_rows(&all, (__local u8*)shared);
#endif
}
