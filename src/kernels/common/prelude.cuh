#pragma once

// What the kernel bodies need of CUDA. prelude.cl gives OpenCL the same names.

#include <cuda_runtime.h>

#include "kernels/common/types.hpp"

#define RS_FUNCTION static __device__ __forceinline__
#define RS_GLOBAL
#define RS_LOCAL
#define RS_UNROLL _Pragma("unroll")
#define RS_NO_UNROLL _Pragma("unroll 1")
#define RS_UNROLL_OVER_ARGUMENTS RS_UNROLL
#define RS_HAS_FLOAT64 1
#define RS_HAS_FLOAT8 (__CUDA_ARCH__ >= 890)
#if __CUDA_ARCH__ >= 800
#define RS_TWO_LINES "256B"
#else
#define RS_TWO_LINES "128B"
#endif

namespace restride::detail::kernels {

// For `__launch_bounds__`. A multiprocessor of sm_75 holds 1024 threads, and later ones 1536 or
// more.
constexpr int blocks_that_fit(int wanted, [[maybe_unused]] int threads) {
#if __CUDA_ARCH__ >= 800
  return wanted;
#else
  return wanted * threads <= 1024 ? wanted : 1024 / threads;
#endif
}

// clang-format off
RS_FUNCTION u32 thread_index() { return threadIdx.x; }
RS_FUNCTION u32 block_index() { return blockIdx.x; }
RS_FUNCTION u32 block_size() { return blockDim.x; }
RS_FUNCTION void block_barrier() { __syncthreads(); }
RS_FUNCTION void global_block_barrier() { __syncthreads(); }
RS_FUNCTION u32 add_atomically(u32* word, u32 value) { return atomicAdd(word, value); }
RS_FUNCTION u32 set_bits_atomically(u32* word, u32 bits) { return atomicOr(word, bits); }
RS_FUNCTION u32 claim_if_zero(u32* word, u32 value) { return atomicCAS(word, 0, value); }

RS_FUNCTION u32 multiply_high(u32 a, u32 b) { return __umulhi(a, b); }
RS_FUNCTION i32 leading_zeros(u64 x) { return __clzll(x); }
RS_FUNCTION u32 funnel_right(u32 low, u32 high, u32 bits) { return __funnelshift_r(low, high, bits); }
// A dot product picks a half and adds in one instruction.
RS_FUNCTION u32 add_low_half(u32 base, u32 halves) { return __dp2a_lo(halves, 0x0001U, base); }
RS_FUNCTION u32 add_high_half(u32 base, u32 halves) { return __dp2a_lo(halves, 0x0100U, base); }
RS_FUNCTION u32 join_bytes(u32 low, u32 high) { return __byte_perm(low, high, 0x0040); }
RS_FUNCTION u32 join_halves(u32 low, u32 high) { return __byte_perm(low, high, 0x5410); }
RS_FUNCTION u32 max_of_halves(u32 a, u32 b) { return __vmaxu2(a, b); }
// Each of the four low digits of `picks` names one of the eight bytes.
RS_FUNCTION u32 pick_bytes(u32 low, u32 high, u32 picks) { return __byte_perm(low, high, picks); }

RS_FUNCTION uint4 make_vector(u32 x, u32 y, u32 z, u32 w) { return make_uint4(x, y, z, w); }

RS_FUNCTION float float_from_bits(u32 bits) { return __uint_as_float(bits); }
RS_FUNCTION u32 bits_of_float(float x) { return __float_as_uint(x); }
RS_FUNCTION double double_from_bits(u64 bits) { return __longlong_as_double(bits); }
RS_FUNCTION u64 bits_of_double(double x) { return __double_as_longlong(x); }
RS_FUNCTION float fused_multiply_add(float a, float b, float c) { return __fmaf_rn(a, b, c); }
RS_FUNCTION float divide_exactly(float a, float b) { return __fdiv_rn(a, b); }
RS_FUNCTION float truncate_float(float x) { return truncf(x); }

// These round to nearest even, and give 0 for a NaN. The bits beyond the type's are arbitrary.
RS_FUNCTION u32 saturate_to_i8(float x) { u32 n; asm("cvt.rni.s8.f32 %0, %1;" : "=r"(n) : "f"(x)); return n; }
RS_FUNCTION u32 saturate_to_u8(float x) { u32 n; asm("cvt.rni.u8.f32 %0, %1;" : "=r"(n) : "f"(x)); return n; }
RS_FUNCTION u32 saturate_to_i16(float x) { u32 n; asm("cvt.rni.s16.f32 %0, %1;" : "=r"(n) : "f"(x)); return n; }
RS_FUNCTION u32 saturate_to_u16(float x) { u32 n; asm("cvt.rni.u16.f32 %0, %1;" : "=r"(n) : "f"(x)); return n; }

// These round to nearest even, and are never given a NaN.
RS_FUNCTION i32 saturate_to_i32(float x) { return __float2int_rn(x); }
RS_FUNCTION u32 saturate_to_u32(float x) { return __float2uint_rn(x); }
RS_FUNCTION i64 saturate_to_i64(float x) { return __float2ll_rn(x); }
RS_FUNCTION u64 saturate_to_u64(float x) { return __float2ull_rn(x); }
RS_FUNCTION i64 saturate_double_to_i64(double x) { return __double2ll_rn(x); }
RS_FUNCTION u64 saturate_double_to_u64(double x) { return __double2ull_rn(x); }
// clang-format on

// Fetching the whole line into L2 serves the tile that shares it: up to 7 points on unaligned rows
// on an H100. It is volatile so that it is not sunk into a branch, behind other loads' results.
RS_FUNCTION uint4 load_vector(const u8* from) {
  uint4 value;
  asm volatile("ld.global.nc.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
               : "l"(__cvta_generic_to_global(from)));
  return value;
}

// The same for the tile kernel, whose source may be written after it starts. `fetches_ahead` brings
// two lines into L2.
RS_FUNCTION uint4 load_tile_vector(const u8* from, u32 fetches_ahead) {
  uint4 value;
  asm volatile(
      "{ .reg .pred ahead; setp.ne.u32 ahead, %5, 0;"
      "@ahead ld.global.L2::" RS_TWO_LINES
      ".v4.u32 {%0, %1, %2, %3}, [%4];"
      "@!ahead ld.global.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4]; }"
      : "=r"(value.x), "=r"(value.y), "=r"(value.z), "=r"(value.w)
      : "l"(__cvta_generic_to_global(from)), "r"(fetches_ahead));
  return value;
}

// Copies an aligned vector to shared memory if it is `needed`, at the latest in `finish_staging`.
// Passing through the first-level cache gained up to 5 points on an H100.
RS_FUNCTION void start_staging(bool needed, u8* smem, const u8* from, u32 fetched_lines) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "{ .reg .pred none, one, two;"
      "setp.ne.u32 none, %2, 0; setp.ne.u32 one, %3, 0; setp.ne.u32 two, %4, 0;"
      "@none cp.async.ca.shared.global [%0], [%1], 16;"
      "@one cp.async.ca.shared.global.L2::128B [%0], [%1], 16;"
      "@two cp.async.ca.shared.global.L2::256B [%0], [%1], 16; }" ::"r"(
          static_cast<u32>(__cvta_generic_to_shared(smem))),
      "l"(__cvta_generic_to_global(from)), "r"(static_cast<u32>(needed && fetched_lines == 0)),
      "r"(static_cast<u32>(needed && fetched_lines == 1)),
      "r"(static_cast<u32>(needed && fetched_lines == 2)));
#else
  if (needed) *reinterpret_cast<uint4*>(smem) = load_tile_vector(from, fetched_lines / 2);
#endif
}

RS_FUNCTION void finish_staging() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

RS_FUNCTION void prefetch_sector(const u8* byte) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(byte)));
}

// Of whole aligned vectors.
RS_FUNCTION void prefetch_run([[maybe_unused]] const u8* first, [[maybe_unused]] u32 bytes) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(__cvta_generic_to_global(first)),
               "r"(bytes));
#endif
}

// A kernel may start while the one before it in the stream is ending. It calls this before it
// touches memory.
RS_FUNCTION void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Only for a kernel that another of the same call follows. Other libraries have had kernels that
// start early and read before their own wait.
RS_FUNCTION void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Stops the device, and with it all later work of the process, as a bad index does in PyTorch.
extern "C" [[noreturn]] __device__ void __assertfail(const char* message, const char* file,
                                                     unsigned line, const char* function,
                                                     std::size_t character_size);
#define RS_FAIL_ASSERTION(message) __assertfail(message, "restride", 0, "index list", 1)

RS_FUNCTION u32 low_bits_of(const u8* byte) {
  return static_cast<u32>(__cvta_generic_to_global(byte));
}

RS_FUNCTION const u8* vector_around(const u8* byte) {
  return static_cast<u8*>(__cvta_global_to_generic(__cvta_generic_to_global(byte) & ~u64{15}));
}

// Keeps the compiler from taking the sum apart, and adding its terms again in each iteration of a
// loop.
template <class Byte>
RS_FUNCTION Byte* summed_once(Byte* pointer) {
  u64 address = __cvta_generic_to_global(pointer);
  asm("" : "+l"(address));
  return static_cast<Byte*>(__cvta_global_to_generic(address));
}

// Keeps the compiler from putting off the work behind a value until after a wait.
RS_FUNCTION u32 computed_now(u32 value) {
  asm volatile("" : "+r"(value));
  return value;
}

// Offsets that count from `smem_base` are whole addresses, which saves an addition for each.
RS_FUNCTION u32 smem_base(const u8* staging) {
  return static_cast<u32>(__cvta_generic_to_shared(staging));
}

RS_FUNCTION const u8* smem_at(const u8* /*staging*/, u32 number) {
  return static_cast<u8*>(__cvta_shared_to_generic(number));
}

// An aligned address needs no carry.
RS_FUNCTION u8* byte_of_vector(u8* vector, u32 byte) {
  return static_cast<u8*>(__cvta_global_to_generic(__cvta_generic_to_global(vector) | byte));
}

// A plain assignment may be split up, to share code with the narrow stores beside it.
RS_FUNCTION void store_vector(u8* to, uint4 value) {
  asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(to)),
               "r"(value.x), "r"(value.y), "r"(value.z), "r"(value.w));
}

RS_FUNCTION float float_from_half(u16 bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}

RS_FUNCTION u16 half_from_float(float x) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}

RS_FUNCTION u16 bfloat_from_float(float x) {
#if __CUDA_ARCH__ >= 800
  u16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
#else
  const u32 bits = __float_as_uint(x);
  return x == x ? (bits + 0x7fff + ((bits >> 16) & 1)) >> 16 : 0x7fff;
#endif
}

#if RS_HAS_FLOAT8
// clang-format off
RS_FUNCTION u32 halves_from_e4m3(u16 pair) { u32 n; asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(n) : "h"(pair)); return n; }
RS_FUNCTION u16 e4m3_pair(float low, float high) { u16 n; asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(n) : "f"(high), "f"(low)); return n; }
RS_FUNCTION u16 e5m2_pair(float low, float high) { u16 n; asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(n) : "f"(high), "f"(low)); return n; }
// clang-format on
#endif

#include "kernels/common/float8.h"

// The whole warp calls it. Its last thread gets nothing useful.
#define RS_HAS_SHUFFLES 1
RS_FUNCTION u32 word_of_next_thread(u32 word) {
  return __shfl_down_sync(0xffffffff, word, 1);
}

// Likewise. The partner's index differs in the bit `apart`.
RS_FUNCTION u32 word_of_partner(u32 word, u32 apart) {
  return __shfl_xor_sync(0xffffffff, word, static_cast<int>(apart));
}

}  // namespace restride::detail::kernels
