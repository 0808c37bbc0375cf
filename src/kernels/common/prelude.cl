// What the kernel bodies need of OpenCL C 1.2. prelude.cuh gives CUDA the same names.

#pragma OPENCL FP_CONTRACT OFF
#if RS_HAS_FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;

#define RS_FUNCTION static inline __attribute__((always_inline))
#define RS_HAS_FLOAT8 0
#define RS_GLOBAL __global
#define RS_LOCAL __local
#define RS_UNROLL _Pragma("unroll")
#define RS_NO_UNROLL _Pragma("unroll 1")
// A GPU would copy an argument that is indexed by a variable to each thread's private memory. For
// a CPU, unrolling only makes the build slow.
#if defined(__x86_64__) || defined(__aarch64__)
#define RS_UNROLL_OVER_ARGUMENTS RS_NO_UNROLL
#else
#define RS_UNROLL_OVER_ARGUMENTS RS_UNROLL
#endif

// clang-format off
RS_FUNCTION u32 thread_index(void) { return (u32)get_local_id(0); }
RS_FUNCTION u32 block_index(void) { return (u32)get_group_id(0); }
RS_FUNCTION u32 block_size(void) { return (u32)get_local_size(0); }
RS_FUNCTION void block_barrier(void) { barrier(CLK_LOCAL_MEM_FENCE); }
RS_FUNCTION void global_block_barrier(void) { barrier(CLK_GLOBAL_MEM_FENCE); }
RS_FUNCTION u32 add_atomically(__local u32* word, u32 value) { return atomic_add(word, value); }
RS_FUNCTION u32 set_bits_atomically(__global u32* word, u32 bits) { return atomic_or(word, bits); }
RS_FUNCTION u32 claim_if_zero(__global u32* word, u32 value) { return atomic_cmpxchg(word, 0, value); }

RS_FUNCTION u32 multiply_high(u32 a, u32 b) { return mul_hi(a, b); }
RS_FUNCTION i32 leading_zeros(u64 x) { return (i32)clz(x); }
RS_FUNCTION u32 funnel_right(u32 low, u32 high, u32 bits) { return (u32)(upsample(high, low) >> (bits & 31)); }
RS_FUNCTION u32 add_low_half(u32 base, u32 halves) { return base + (halves & 0xffff); }
RS_FUNCTION u32 add_high_half(u32 base, u32 halves) { return base + (halves >> 16); }
RS_FUNCTION u32 join_bytes(u32 low, u32 high) { return (low & 0xff) | (high << 8); }
RS_FUNCTION u32 join_halves(u32 low, u32 high) { return (low & 0xffff) | (high << 16); }
RS_FUNCTION u32 max_of_halves(u32 a, u32 b) { return as_uint(max(as_ushort2(a), as_ushort2(b))); }
// Each of the four low digits of `picks` names one of the eight bytes.
RS_FUNCTION u32 pick_bytes(u32 low, u32 high, u32 picks) {
  u32 word = 0;
  RS_UNROLL
  for (u32 i = 0; i < 4; ++i) {
    const u32 pick = (picks >> (4 * i)) & 7;
    word |= (((pick < 4 ? low : high) >> (8 * (pick & 3))) & 0xff) << (8 * i);
  }
  return word;
}

RS_FUNCTION uint4 make_vector(u32 x, u32 y, u32 z, u32 w) { return (uint4)(x, y, z, w); }
RS_FUNCTION uint4 load_vector(__global const u8* from) { return *(__global const uint4*)from; }
RS_FUNCTION uint4 load_tile_vector(__global const u8* from, u32 fetches_ahead) { return load_vector(from); }
RS_FUNCTION void start_staging(bool needed, __local u8* smem, __global const u8* from, u32 fetched_lines) { if (needed) *(__local uint4*)smem = load_vector(from); }
RS_FUNCTION void prefetch_sector(__global const u8* byte) {}
RS_FUNCTION void prefetch_run(__global const u8* first, u32 bytes) {}
RS_FUNCTION void finish_staging(void) {}
RS_FUNCTION void wait_for_earlier_kernels(void) {}
RS_FUNCTION void let_next_kernel_start(void) {}
#define RS_FAIL_ASSERTION(message)  // OpenCL has no graphs, so the host always gives a fault word.
#define summed_once(pointer) (pointer)
#define computed_now(value) (value)
RS_FUNCTION u32 smem_base(__local const u8* staging) { return 0; }
RS_FUNCTION __local const u8* smem_at(__local const u8* staging, u32 number) { return staging + number; }
RS_FUNCTION u32 low_bits_of(__global const u8* byte) { return (u32)(uintptr_t)byte; }
RS_FUNCTION __global const u8* vector_around(__global const u8* byte) { return byte - (low_bits_of(byte) & 15); }
RS_FUNCTION __global u8* byte_of_vector(__global u8* vector, u32 byte) { return vector + byte; }
RS_FUNCTION void store_vector(__global u8* to, uint4 value) { *(__global uint4*)to = value; }

RS_FUNCTION float float_from_bits(u32 bits) { return as_float(bits); }
RS_FUNCTION u32 bits_of_float(float x) { return as_uint(x); }
RS_FUNCTION float fused_multiply_add(float a, float b, float c) { return fma(a, b, c); }
RS_FUNCTION float truncate_float(float x) { return trunc(x); }

// These round to nearest even, and give 0 for a NaN. The bits beyond the type's are arbitrary.
RS_FUNCTION i32 saturate_between(float x, i32 lowest, i32 highest) { return x == x ? clamp(convert_int_sat_rte(x), lowest, highest) : 0; }
RS_FUNCTION u32 saturate_to_i8(float x) { return saturate_between(x, CHAR_MIN, CHAR_MAX); }
RS_FUNCTION u32 saturate_to_u8(float x) { return saturate_between(x, 0, UCHAR_MAX); }
RS_FUNCTION u32 saturate_to_i16(float x) { return saturate_between(x, SHRT_MIN, SHRT_MAX); }
RS_FUNCTION u32 saturate_to_u16(float x) { return saturate_between(x, 0, USHRT_MAX); }

// These round to nearest even, and are never given a NaN.
RS_FUNCTION i32 saturate_to_i32(float x) { return convert_int_sat_rte(x); }
RS_FUNCTION u32 saturate_to_u32(float x) { return convert_uint_sat_rte(x); }
RS_FUNCTION i64 saturate_to_i64(float x) { return convert_long_sat_rte(x); }
RS_FUNCTION u64 saturate_to_u64(float x) { return convert_ulong_sat_rte(x); }

#if RS_HAS_FLOAT64
RS_FUNCTION double double_from_bits(u64 bits) { return as_double(bits); }
RS_FUNCTION u64 bits_of_double(double x) { return as_ulong(x); }
RS_FUNCTION i64 saturate_double_to_i64(double x) { return convert_long_sat_rte(x); }
RS_FUNCTION u64 saturate_double_to_u64(double x) { return convert_ulong_sat_rte(x); }
#endif
// clang-format on

// Loading and storing a half need no extension.
RS_FUNCTION float float_from_half(u16 bits) {
  return vload_half(0, (const half*)&bits);
}

RS_FUNCTION u16 half_from_float(float x) {
  u16 bits;
  vstore_half_rte(x, 0, (half*)&bits);
  return bits;
}

RS_FUNCTION u16 bfloat_from_float(float x) {
  const u32 bits = as_uint(x);
  return x == x ? (u16)((bits + 0x7fff + ((bits >> 16) & 1)) >> 16) : (u16)0x7fff;
}

// OpenCL 1.2 has no shuffles, but NVIDIA's compiler takes PTX.
#ifdef cl_nv_pragma_unroll
#define RS_HAS_SHUFFLES 1
RS_FUNCTION u32 word_of_next_thread(u32 word) {
  u32 next;
  __asm__ volatile("shfl.sync.down.b32 %0, %1, 1, 31, -1;" : "=r"(next) : "r"(word));
  return next;
}
RS_FUNCTION u32 word_of_partner(u32 word, u32 apart) {
  u32 other;
  __asm__ volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, -1;" : "=r"(other) : "r"(word), "r"(apart));
  return other;
}
#else
#define RS_HAS_SHUFFLES 0
#endif

#if RS_HAS_FLOAT64
// OpenCL's float division may be inexact. Rounding a double quotient again is harmless, which
// NVIDIA's compiler knows too: without `volatile` it goes back to its inexact float division.
RS_FUNCTION float divide_exactly(float a, float b) {
  const volatile double wide = a;
  return (float)(wide / (double)b);
}
#endif
