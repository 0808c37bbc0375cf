// Highway includes this file once for each target. The compiler vectorises the loops.

#include "backend/cpu/quantize/block_kernels.hpp"

#include "backend/cpu/scalar_cast.hpp"
#include "backend/cpu/simd_targets.hpp"
#include "kernels/quantize/host_rules.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/quantize/block_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace restride::detail::cpu::HWY_NAMESPACE {
namespace {

using namespace kernels::host_rules;
using kernels::i64;
using kernels::scale_args;
using kernels::u32;

template <class Wide>
using bits_of = std::conditional_t<sizeof(Wide) == 2, std::uint16_t, u32>;

template <bool HasZeros>
void compute_scales(const scale_args rules, const block_tables tables, float* __restrict scales) {
  for (i64 i = 0; i < tables.count; ++i)
    scales[i] =
        computed_scale(rules, scales[i], HasZeros ? tables.zeros[i] : 0, tables.tensor_scale);
}

template <class Wide, bool Widens>
HWY_FLATTEN factor_kind make_factors(const scale_args& given, float harmless,
                                     const block_tables& shared) {
  const scale_args rules = given;
  const block_tables tables = shared;
  if (!Widens && tables.maxima != nullptr) {
    for (i64 i = 0; i < tables.count; ++i)
      tables.scales[i] =
          value_of(std::bit_cast<Wide>(static_cast<bits_of<Wide>>(tables.maxima[i])));
    tables.zeros != nullptr ? compute_scales<true>(rules, tables, tables.scales)
                            : compute_scales<false>(rules, tables, tables.scales);
  }
  u32 needs_care = 0;
  u32 all_bits = 0;
  const float room = float_from_bits(rules.highest) / 2;
  for (i64 i = 0; i < tables.count; ++i) {
    const float factor = Widens ? tables.scales[i] * tables.tensor_scale
                                : narrowing_factor(rules, tables.scales[i], tables.tensor_scale);
    tables.factors[i] = factor;
    const bool is_harmless = !Widens ? factor > 0 && factor < INFINITY
                             : tables.zeros == nullptr
                                 ? fabs(factor) <= harmless
                                 : fabs(factor) * (fabs(tables.zeros[i]) + 16) <= room;
    needs_care |= is_harmless ? 0 : 1;
    all_bits |= bits_of_float(factor);
  }
  if (needs_care != 0) return factor_kind::risky;
  // e2m1 takes two of bfloat16's eight digits. Its half takes one more of a subnormal's.
  return all_bits % (1 << 18) == 0 ? factor_kind::exact : factor_kind::harmless;
}

template <class Wide>
factor_kernel kernel_for(bool widens) {
  return widens ? make_factors<Wide, true> : make_factors<Wide, false>;
}

factor_kernel target_factor_kernel(dtype wide, bool widens) {
  if (wide == dtype::float32) return kernel_for<float>(widens);
  return wide == dtype::float16 ? kernel_for<float16>(widens) : kernel_for<bfloat16>(widens);
}

}  // namespace
}  // namespace restride::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::detail::cpu {

HWY_EXPORT(target_factor_kernel);

factor_kernel best_factor_kernel(dtype wide, bool widens) {
  return HWY_DYNAMIC_DISPATCH(target_factor_kernel)(wide, widens);
}

}  // namespace restride::detail::cpu
#endif
