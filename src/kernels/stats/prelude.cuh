#pragma once

// What the statistics kernels need of CUDA beyond the common prelude.

#include <cmath>

#include "kernels/common/prelude.cuh"
#include "kernels/stats/types.hpp"

namespace restride::detail::kernels {

// clang-format off
RS_FUNCTION uint2 load_pair(const u8* from) { return __ldg(reinterpret_cast<const uint2*>(from)); }
RS_FUNCTION uint4 load_quad(const u8* from) { return __ldg(reinterpret_cast<const uint4*>(from)); }
RS_FUNCTION u32 add_byte_products(u32 a, u32 b, u32 sum) { return __dp4a(a, b, sum); }
RS_FUNCTION u32 min_of_halves(u32 a, u32 b) { return __vminu2(a, b); }
RS_FUNCTION float rough_reciprocal(float x) { return __fdividef(1.0F, x); }
RS_FUNCTION u32 count_ones(u32 bits) { return __popc(bits); }
// clang-format on

RS_FUNCTION void prefetch_line(const u8* at) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(at)));
}

}  // namespace restride::detail::kernels
