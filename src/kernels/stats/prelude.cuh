#pragma once

// What the statistics kernels need of CUDA beyond the common prelude.

#include <cmath>

#include "kernels/common/prelude.cuh"
#include "kernels/stats/types.hpp"

#define RS_HAS_VOTES 1

namespace restride::detail::kernels {

// clang-format off
// The source may be written after the kernel starts, so these stay behind its wait.
RS_FUNCTION uint2 load_pair(const u8* from) { uint2 v; asm volatile("ld.global.v2.u32 {%0, %1}, [%2];" : "=r"(v.x), "=r"(v.y) : "l"(__cvta_generic_to_global(from))); return v; }
RS_FUNCTION uint4 load_quad(const u8* from) { uint4 v; asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "l"(__cvta_generic_to_global(from))); return v; }
RS_FUNCTION u32 add_byte_products(u32 a, u32 b, u32 sum) { return __dp4a(a, b, sum); }
RS_FUNCTION u32 min_of_halves(u32 a, u32 b) { return __vminu2(a, b); }
RS_FUNCTION float rough_reciprocal(float x) { return __fdividef(1.0F, x); }
RS_FUNCTION u32 count_ones(u32 bits) { return __popc(bits); }
RS_FUNCTION u32 highest_bit(u32 bits) { return 31 - __clz(static_cast<int>(bits)); }
RS_FUNCTION u32 threads_for_which(bool holds) { return __ballot_sync(0xffffffff, holds); }
RS_FUNCTION u32 word_of_thread(u32 word, u32 thread) { return __shfl_sync(0xffffffff, word, static_cast<int>(thread)); }
// Of whichever threads of the warp have come here together.
RS_FUNCTION bool holds_for_all_here(bool holds) { return __all_sync(__activemask(), holds); }
// clang-format on

RS_FUNCTION void prefetch_line(const u8* at) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(at)));
}

}  // namespace restride::detail::kernels
