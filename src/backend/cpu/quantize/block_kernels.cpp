// Highway includes this file once for each target. The compiler vectorises the loops over scales,
// and those that take care.

#include "backend/cpu/quantize/block_kernels.hpp"

#include <array>
#include <cstring>

#include "backend/cpu/scalar_cast.hpp"
#include "backend/cpu/simd_targets.hpp"
#include "kernels/quantize/host_rules.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/quantize/block_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backend/cpu/vector_cast-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::detail::cpu::HWY_NAMESPACE {
namespace {

using namespace kernels::host_rules;
using kernels::i64;
using kernels::scale_args;
using kernels::u32;

template <class Wide>
using bits_of = std::conditional_t<sizeof(Wide) == 2, std::uint16_t, u32>;

template <class Wide, bool HasZeros>
void compute_scales(const scale_args rules, const block_tables tables, float* __restrict scales) {
  for (i64 i = 0; i < tables.count; ++i) {
    const float maximum =
        value_of(std::bit_cast<Wide>(static_cast<bits_of<Wide>>(tables.maxima[i])));
    scales[i] = computed_scale(rules, maximum, HasZeros ? tables.zeros[i] : 0, tables.tensor_scale);
  }
}

template <class Wide, bool Widens>
HWY_FLATTEN bool make_factors(const scale_args& given, float harmless, const block_tables& shared) {
  const scale_args rules = given;
  const block_tables tables = shared;
  if (!Widens && tables.maxima != nullptr) {
    tables.zeros != nullptr ? compute_scales<Wide, true>(rules, tables, tables.scales)
                            : compute_scales<Wide, false>(rules, tables, tables.scales);
  }
  u32 needs_care = 0;
  for (i64 i = 0; i < tables.count; ++i) {
    const float factor = Widens ? tables.scales[i] * tables.tensor_scale
                                : narrowing_factor(rules, tables.scales[i], tables.tensor_scale);
    tables.factors[i] = factor;
    needs_care |= (Widens ? fabs(factor) <= harmless : factor > 0 && factor < INFINITY) ? 0 : 1;
  }
  return needs_care != 0;
}

/// A value for each pair's first element, and for its second.
class pair_values {
 public:
  pair_values(const float* values, const paired_run& run) {
    const i64 pairs = run.count / 2;
    if (values == nullptr) return;
    if (run.run == 1) {
      for (i64 i = 0; i < pairs; ++i) {
        firsts_[i] = values[2 * i];
        seconds_[i] = values[2 * i + 1];
      }
      seconds = seconds_.data();
      return;
    }
    // The next run overwrites what a store has too many.
    const i64 step = run.run / 2;
    const hn::CappedTag<float, spare> d;
    if (step <= static_cast<i64>(hn::MaxLanes(d)) && run.first_run == run.run) {
#pragma GCC unroll 4
      for (i64 at = 0; at < pairs; at += step) hn::StoreU(hn::Set(d, *values++), d, &firsts_[at]);
      return;
    }
    for (i64 at = 0, end = run.first_run / 2; at < pairs; at = end, end += step, ++values) {
      for (; at < std::min(end, pairs); at += hn::MaxLanes(d))
        hn::StoreU(hn::Set(d, *values), d, &firsts_[at]);
    }
  }

 private:
  static constexpr i64 spare = 16;
  HWY_ALIGN std::array<float, most_paired_elements / 2 + spare> firsts_;
  HWY_ALIGN std::array<float, most_paired_elements / 2> seconds_;

 public:
  const float* firsts = firsts_.data();
  const float* seconds = firsts;
};

/// Two elements of two bytes move as one word, and so need no shuffle.
template <class Wide>
std::array<float, 2> load_pair(const std::byte* source, i64 pair) {
  if constexpr (sizeof(Wide) == 2) {
    u32 word = 0;
    std::memcpy(&word, source + pair * sizeof word, sizeof word);
    if constexpr (std::is_same_v<Wide, bfloat16>)
      return {float_from_bits(word << 16), float_from_bits(word & 0xffff0000)};
    return {value_of(Wide{static_cast<std::uint16_t>(word)}),
            value_of(Wide{static_cast<std::uint16_t>(word >> 16)})};
  } else {
    float first = 0;
    float second = 0;
    std::memcpy(&first, source + 2 * pair * sizeof first, sizeof first);
    std::memcpy(&second, source + (2 * pair + 1) * sizeof first, sizeof second);
    return {first, second};
  }
}

template <class Wide, bool MayBeNan>
void store_pair(float first, float second, std::byte* result, i64 pair) {
  if constexpr (sizeof(Wide) == 2) {
    const auto narrowed = [](float x) HWY_ATTR -> u32 {
      if constexpr (std::is_same_v<Wide, float16>) return to_float16(x).bits;
      return MayBeNan && x != x ? 0x7fc0 : cpu::drop_bits(bits_of_float(x), 16);
    };
    const u32 word = narrowed(first) | narrowed(second) << 16;
    std::memcpy(result + pair * sizeof word, &word, sizeof word);
  } else {
    std::memcpy(result + 2 * pair * sizeof first, &first, sizeof first);
    std::memcpy(result + (2 * pair + 1) * sizeof first, &second, sizeof second);
  }
}

// A vector must hold the table of magnitudes.
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2

using all_floats = hn::ScalableTag<float>;
using all_words = hn::RebindToSigned<all_floats>;
constexpr i64 pair_lanes = hn::MaxLanes(all_floats{});

/// The code rises along three lines, each flatter than the last, and their least is the right one.
/// Adding 2^23 rounds each. The bits above the lowest eight are no part of the result.
HWY_INLINE hn::Vec<all_words> e2m1_codes(hn::Vec<all_floats> x, hn::Vec<all_floats> factor) {
  constexpr all_floats d;
  const hn::Vec<all_floats> size = hn::Mul(hn::Abs(x), factor);
  const auto line = [&](float slope, float start) HWY_ATTR {
    return hn::BitCast(all_words{},
                       hn::MulAdd(size, hn::Set(d, slope), hn::Set(d, 0x1p23F + start)));
  };
  const hn::Vec<all_words> code = hn::Min(hn::Min(line(2, 0), line(1, 2)),
                                          hn::Min(line(0.5F, 4), hn::Set(all_words{}, 0x4b000007)));
  return hn::OrAnd(code, hn::ShiftRight<28>(hn::BitCast(all_words{}, x)), hn::Set(all_words{}, 8));
}

/// For positive factors and finite numbers. Gives the pairs that it has done.
template <class Wide>
i64 narrow_vectors(const paired_run run, const pair_values& factors, std::byte* result) {
  constexpr all_floats d;
  const float* const firsts = factors.firsts;
  const float* const seconds = factors.seconds;
  const auto bytes_at = [&](i64 pair) HWY_ATTR {
    const std::byte* const source = run.source + 2 * pair * sizeof(Wide);
    hn::Vec<all_floats> even;
    hn::Vec<all_floats> odd;
    if constexpr (std::is_same_v<Wide, bfloat16>) {
      even = hn::BitCast(d, hn::ShiftLeft<16>(load(all_words{}, source)));
      odd = hn::BitCast(d, hn::And(load(all_words{}, source), hn::Set(all_words{}, ~0xffff)));
    } else {
      const hn::Vec<all_floats> low = load_values<Wide>(d, source);
      const hn::Vec<all_floats> high = load_values<Wide>(d, source + pair_lanes * sizeof(Wide));
      even = hn::ConcatEven(d, high, low);
      odd = hn::ConcatOdd(d, high, low);
    }
    return hn::Or(e2m1_codes(even, hn::LoadU(d, firsts + pair)),
                  hn::ShiftLeft<4>(e2m1_codes(odd, hn::LoadU(d, seconds + pair))));
  };
  i64 i = 0;
  for (; i + 4 * pair_lanes <= run.count / 2; i += 4 * pair_lanes) {
    const auto low = low_halves<std::uint16_t>(bytes_at(i), bytes_at(i + pair_lanes));
    const auto high =
        low_halves<std::uint16_t>(bytes_at(i + 2 * pair_lanes), bytes_at(i + 3 * pair_lanes));
    store(low_halves<std::uint8_t>(low, high), result + i);
  }
  return i;
}

/// For products that neither saturate nor are NaN. Gives the pairs that it has done.
template <class Wide>
i64 widen_vectors(const paired_run run, const pair_values& factors, std::byte* result) {
  constexpr all_floats d;
  HWY_ALIGN static constexpr std::array<float, 16> values{0,    0.5,  1,  1.5,  2,  3,  4,  6,
                                                          -0.0, -0.5, -1, -1.5, -2, -3, -4, -6};
  const hn::Vec<all_floats> table = hn::Load(d, values.data());
  const auto product = [&](hn::Vec<all_words> codes, const float* factor) HWY_ATTR {
    hn::Vec<all_floats> x = hn::TableLookupLanes(
        table, hn::IndicesFromVec(d, hn::And(codes, hn::Set(all_words{}, pair_lanes - 1))));
    if constexpr (pair_lanes == 8)
      x = hn::CopySignToAbs(x, hn::BitCast(d, hn::ShiftLeft<28>(codes)));
    return hn::Mul(x, hn::LoadU(d, factor));
  };
  const float* const firsts = factors.firsts;
  const float* const seconds = factors.seconds;
  i64 i = 0;
  for (; i + pair_lanes <= run.count / 2; i += pair_lanes) {
    const hn::Vec<all_words> bytes =
        hn::PromoteTo(all_words{}, load_as<std::uint8_t>(d, run.source + i));
    const hn::Vec<all_floats> even = product(bytes, firsts + i);
    const hn::Vec<all_floats> odd = product(hn::ShiftRight<4>(bytes), seconds + i);
    std::byte* const place = result + 2 * i * sizeof(Wide);
    if constexpr (std::is_same_v<Wide, bfloat16>) {
      const hn::Repartition<std::uint16_t, all_floats> halves;
      const auto rounded = [](hn::Vec<all_floats> x) HWY_ATTR {
        const hn::Vec<all_words> bits = hn::BitCast(all_words{}, x);
        return hn::Add(hn::Add(bits, hn::Set(all_words{}, 0x7fff)),
                       hn::And(hn::ShiftRight<16>(bits), hn::Set(all_words{}, 1)));
      };
      store(hn::OddEven(hn::BitCast(halves, rounded(odd)),
                        hn::BitCast(halves, hn::ShiftRight<16>(rounded(even)))),
            place);
    } else {
      HWY_ALIGN std::array<float, 2 * pair_lanes> both;
      hn::StoreInterleaved2(even, odd, d, both.data());
      store_vector<Wide>(d, hn::Load(d, both.data()), place);
      store_vector<Wide>(d, hn::Load(d, &both[pair_lanes]), place + pair_lanes * sizeof(Wide));
    }
  }
  return i;
}

#else

template <class Wide>
i64 narrow_vectors(const paired_run& /*run*/, const pair_values& /*factors*/,
                   std::byte* /*result*/) {
  return 0;
}
template <class Wide>
constexpr auto widen_vectors = narrow_vectors<Wide>;

#endif

template <class Wide, bool IsFloat, bool IsQuick>
HWY_FLATTEN void narrow_pairs(const scale_args rules, const paired_run run,
                              std::byte* __restrict result) {
  const pair_values factors{run.factors, run};
  const pair_values zeros{run.zeros, run};
  const auto narrowed = [&](float x, float factor, const float& zero) HWY_ATTR {
    float quotient = IsQuick || rules.multiplies != 0 ? x * factor : x / factor;
    if constexpr (!IsQuick) quotient = quotient == quotient ? quotient : 0;
    if constexpr (IsFloat) return e2m1_from_float(quotient);
    return integer4_from_float(rules, quotient, zero);
  };
  for (i64 i = IsQuick ? narrow_vectors<Wide>(run, factors, result) : 0; i < run.count / 2; ++i) {
    const auto [first, second] = load_pair<Wide>(run.source, i);
    result[i] = static_cast<std::byte>(narrowed(first, factors.firsts[i], zeros.firsts[i]) |
                                       narrowed(second, factors.seconds[i], zeros.seconds[i]) << 4);
  }
}

template <class Wide, bool IsFloat, bool IsQuick>
HWY_FLATTEN void widen_pairs(const scale_args rules, const paired_run run, bool is_signed,
                             std::byte* __restrict result) {
  const pair_values factors{run.factors, run};
  const pair_values zeros{run.zeros, run};
  const float highest = float_from_bits(rules.highest);
  const auto widened = [&](u32 bits, float factor, const float& zero) HWY_ATTR {
    const float x = IsFloat ? float_from_e2m1(bits) : float_from_integer4(bits, is_signed) - zero;
    const float product = x * factor;
    const bool saturates =
        !IsQuick && (fabs(product) > highest) & (fabs(x) < INFINITY) & (fabs(factor) < INFINITY);
    return saturates ? std::copysign(highest, product) : product;
  };
  for (i64 i = IsQuick ? widen_vectors<Wide>(run, factors, result) : 0; i < run.count / 2; ++i) {
    const auto byte = static_cast<u32>(run.source[i]);
    store_pair<Wide, !IsQuick>(widened(byte, factors.firsts[i], zeros.firsts[i]),
                               widened(byte >> 4, factors.seconds[i], zeros.seconds[i]), result, i);
  }
}

template <class Wide, bool Widens, four_bits Stored>
void scale_pairs(const scale_args& rules, const paired_run& run) {
  constexpr bool is_float = Stored == four_bits::float4_e2m1fn;
  if constexpr (Widens) {
    (run.needs_care ? widen_pairs<Wide, is_float, false>
                    : widen_pairs<Wide, is_float, is_float>)(rules, run, Stored == four_bits::int4,
                                                             run.result);
  } else {
    (run.needs_care || rules.multiplies == 0
         ? narrow_pairs<Wide, is_float, false>
         : narrow_pairs<Wide, is_float, is_float>)(rules, run, run.result);
  }
}

template <class Wide, bool Widens>
block_kernels kernels_for(std::optional<four_bits> stored) {
  using enum four_bits;
  constexpr std::array all{scale_pairs<Wide, Widens, float4_e2m1fn>,
                           scale_pairs<Wide, Widens, int4>, scale_pairs<Wide, Widens, uint4>};
  return {make_factors<Wide, Widens>, stored ? all.at(static_cast<std::size_t>(*stored)) : nullptr};
}

template <class Wide>
block_kernels kernels_for(const quantize_problem& problem) {
  return problem.widens() ? kernels_for<Wide, true>(problem.stored)
                          : kernels_for<Wide, false>(problem.stored);
}

block_kernels target_block_kernels(const quantize_problem& problem, dtype wide) {
  if (wide == dtype::float32) return kernels_for<float>(problem);
  return wide == dtype::float16 ? kernels_for<float16>(problem) : kernels_for<bfloat16>(problem);
}

}  // namespace
}  // namespace restride::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::detail::cpu {

HWY_EXPORT(target_block_kernels);

block_kernels best_block_kernels(const quantize_problem& problem, dtype wide) {
  return HWY_DYNAMIC_DISPATCH(target_block_kernels)(problem, wide);
}

}  // namespace restride::detail::cpu
#endif
