#pragma once

// What the frame kernels need of CUDA besides the common prelude. prelude.cl has the same names.

#include "kernels/common/prelude.cuh"

namespace restride::detail::kernels {

// Each adds to `sum` the products of unsigned bytes with weights: the low or the high two bytes
// with unsigned halves, the same with signed halves, or all four with signed bytes.
// clang-format off
RS_FUNCTION i32 dot_low(u32 halves, u32 bytes, i32 sum) { return __dp2a_lo(halves, bytes, static_cast<u32>(sum)); }
RS_FUNCTION i32 dot_high(u32 halves, u32 bytes, i32 sum) { return __dp2a_hi(halves, bytes, static_cast<u32>(sum)); }
RS_FUNCTION i32 signed_dot_low(u32 halves, u32 bytes, i32 sum) { i32 n; asm("dp2a.lo.s32.u32 %0, %1, %2, %3;" : "=r"(n) : "r"(halves), "r"(bytes), "r"(sum)); return n; }
RS_FUNCTION i32 signed_dot_high(u32 halves, u32 bytes, i32 sum) { i32 n; asm("dp2a.hi.s32.u32 %0, %1, %2, %3;" : "=r"(n) : "r"(halves), "r"(bytes), "r"(sum)); return n; }
RS_FUNCTION i32 signed_dot(u32 weights, u32 bytes, i32 sum) { i32 n; asm("dp4a.s32.u32 %0, %1, %2, %3;" : "=r"(n) : "r"(weights), "r"(bytes), "r"(sum)); return n; }
// clang-format on

// Four numbers, each limited to a byte.
RS_FUNCTION u32 pack_levels(const i32* levels) {
  u32 word;
  asm("{ .reg .b32 high; cvt.pack.sat.u8.s32.b32 high, %4, %3, 0;"
      "cvt.pack.sat.u8.s32.b32 %0, %2, %1, high; }"
      : "=r"(word)
      : "r"(levels[0]), "r"(levels[1]), "r"(levels[2]), "r"(levels[3]));
  return word;
}

RS_FUNCTION u32 limit_level(i32 level) {
#if __CUDA_ARCH__ >= 900
  return __vimin_s32_relu(level, 255);
#else
  return min(max(level, 0), 255);
#endif
}

}  // namespace restride::detail::kernels
