// Makes CUDA kernels of the quantising body.

#include <cmath>

#include "backend/cuda/kernel_list.hpp"
#include "kernels/common/prelude.cuh"
#include "kernels/quantize/quantize_types.hpp"

namespace restride::detail::kernels {
namespace {

// clang-format off
RS_FUNCTION float divided_unless_by_one(float a, float b) { return b == 1.0f ? a : divide_exactly(a, b); }
// Unlike `join_halves`, it becomes part of the conversions that made them.
RS_FUNCTION u32 join_pairs(u16 low, u16 high) { u32 n; asm("mov.b32 %0, {%1, %2};" : "=r"(n) : "h"(low), "h"(high)); return n; }
RS_FUNCTION void raise_atomically(u32* word, u32 value) { atomicMax(word, value); }

// The five words around a vector. It has no branch, so that the loads of several windows are in flight together.
RS_FUNCTION void load_window(bool needed, const u8* from, u32* words) {
  asm volatile(
      "{ .reg .pred needed; setp.ne.u32 needed, %6, 0;"
      "@needed ld.global.u32 %0, [%5]; @needed ld.global.u32 %1, [%5+4];"
      "@needed ld.global.u32 %2, [%5+8]; @needed ld.global.u32 %3, [%5+12];"
      "@needed ld.global.u32 %4, [%5+16]; }"
      : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3]), "=r"(words[4])
      : "l"(__cvta_generic_to_global(from) & ~u64{3}), "r"(static_cast<u32>(needed)));
}

#if RS_HAS_FLOAT8
// As bfloat16, the magnitudes of float16 keep their order, and whatever is a NaN was one.
RS_FUNCTION u32 larger_magnitudes(u32 a, u32 b, int size) {
  if (size == 2) asm("max.NaN.xorsign.abs.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  if (size == 4) asm("max.NaN.xorsign.abs.f32 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}
#endif

#include "kernels/common/divide.h"
#include "kernels/common/elements.h"
#include "kernels/common/vector_bytes.h"
#include "kernels/quantize/scale_rules.h"

template <int SOURCE_SIZE, int DESTINATION_SIZE, bool FINE_SCALES, bool FOUR_BITS, int DIRECT_SLOTS, bool TURNS>
struct quantize_body {
#include "kernels/quantize/items.h"
#include "kernels/quantize/scale_values.h"
#include "kernels/quantize/tiles.h"
#include "kernels/quantize/scales.h"
#include "kernels/quantize/slots.h"
#include "kernels/quantize/four_bits.h"
#include "kernels/quantize/unload.h"
#include "kernels/quantize/convert_tile.h"
#include "kernels/quantize/quantize.h"
#include "kernels/quantize/direct.h"
};
// clang-format on

template <class Body>
__global__ void __launch_bounds__(MOST_QUANTIZE_THREADS, 2)
    quantize_kernel(const u8* source, u8* destination, u8* scales, u32* maxima, const u8* zeros,
                    const u8* tensor_scale, const __grid_constant__ quantize_args args) {
  extern __shared__ uint4 shared[];
  // Seen as a constant, its address would be worked out again at every use.
  const u8* smem = smem_at(nullptr, computed_now(smem_base(reinterpret_cast<u8*>(shared))));
  Body::quantize_tile(source, destination, scales, maxima, zeros, tensor_scale, &args,
                      const_cast<u8*>(smem));
}

template <class Body, bool Plain>
__global__ void __launch_bounds__(MOST_QUANTIZE_THREADS, 2)
    direct_quantize_kernel(const u8* source, u8* destination, u8* scales, u32* maxima,
                           const u8* zeros, const u8* tensor_scale,
                           const __grid_constant__ quantize_args args) {
  extern __shared__ uint4 shared[];
  quantize_args plain = args;
  make_plain(plain);
  Body::quantize_directly(source, destination, scales, maxima, zeros, tensor_scale,
                          Plain ? &plain : &args, reinterpret_cast<u32*>(shared));
}

template <int From, int To, bool FineScales, bool FourBits, int DirectSlots = 0, bool Turns = false,
          bool Plain = false>
cuda::compiled_kernel variant() {
  using body = quantize_body<From, To, FineScales, FourBits, DirectSlots, Turns>;
  const gpu::kernel_id id{
      gpu::kernel_family::quantize, From, To, FineScales, FourBits, DirectSlots, Turns, Plain};
  if constexpr (DirectSlots != 0) {
    return {id, direct_quantize_kernel<body, Plain>};
  } else {
    return {id, quantize_kernel<body>, true};
  }
}

template <int From, int To, bool... FourBits>
cuda::kernel_list variants() {
  cuda::kernel_list all{variant<From, To, false, FourBits>()...,
                        variant<From, To, true, FourBits>()...,
                        variant<From, To, false, FourBits, ITEM_SLOTS / 2>()...,
                        variant<From, To, false, true, ITEM_SLOTS / 2, true>(),
                        variant<From, To, false, true, ITEM_SLOTS, true>()};
  if constexpr (From == 1) all.push_back(variant<From, To, true, true, ITEM_SLOTS / 2>());
  if constexpr (To == 1) {
    all.insert(all.end(), {variant<From, To, false, FourBits, ITEM_SLOTS>()...,
                           variant<From, To, false, false, ITEM_SLOTS / 2, false, true>(),
                           variant<From, To, false, false, ITEM_SLOTS, false, true>()});
  }
  return all;
}

}  // namespace
}  // namespace restride::detail::kernels

restride::detail::cuda::kernel_list restride::detail::cuda::quantize_kernels() {
  using kernels::variants;
  kernel_list all;
  for (const kernel_list& next : {variants<2, 1, false, true>(), variants<4, 1, false, true>(),
                                  variants<1, 2, false, true>(), variants<1, 4, false, true>()})
    all.insert(all.end(), next.begin(), next.end());
  return all;
}
