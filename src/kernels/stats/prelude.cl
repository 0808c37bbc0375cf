// What the statistics kernels need of OpenCL C beyond the common prelude.

// On a CPU a block is one thread, which then walks straight through memory. Compilers for CPUs take
// minutes over these bodies if they have barriers, and seconds if they are unrolled.
#if ON_CPU
#define block_barrier()
#undef RS_LOCAL
#define RS_LOCAL
#undef RS_UNROLL
#define RS_UNROLL RS_NO_UNROLL
#undef RS_FUNCTION
#define RS_FUNCTION static
#endif

#define RS_HAS_VOTES 0

// clang-format off
RS_FUNCTION uint2 load_pair(__global const u8* from) { return *(__global const uint2*)from; }
RS_FUNCTION uint4 load_quad(__global const u8* from) { return *(__global const uint4*)from; }
RS_FUNCTION u32 min_of_halves(u32 a, u32 b) { return as_uint(min(as_ushort2(a), as_ushort2(b))); }
RS_FUNCTION float rough_reciprocal(float x) { return 1.0f / x; }
RS_FUNCTION void prefetch_line(__global const u8* at) { prefetch(at, 1); }
RS_FUNCTION u32 count_ones(u32 bits) { return popcount(bits); }
RS_FUNCTION bool holds_for_all_here(bool holds) { return holds; }
// clang-format on

RS_FUNCTION u32 add_byte_products(u32 a, u32 b, u32 sum) {
  RS_UNROLL
  for (u32 i = 0; i < 32; i += 8) sum += ((a >> i) & 0xff) * ((b >> i) & 0xff);
  return sum;
}
