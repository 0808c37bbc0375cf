// Highway includes this file once for each target.

#include "backend/cpu/quantize/pair_kernels.hpp"

#include <array>
#include <cstring>

#include "backend/cpu/scalar_cast.hpp"
#include "backend/cpu/simd_targets.hpp"
#include "kernels/quantize/host_rules.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/quantize/pair_kernels.cpp"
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

// A vector must hold the table of magnitudes. Elsewhere the compiler vectorises the plain loops.
#undef RESTRIDE_HAS_VECTOR_PAIRS
#define RESTRIDE_HAS_VECTOR_PAIRS (HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2)

/// A value for each pair's first element, and for its second. Those of pair `i` are number
/// `i >> shift` of their lists.
struct pair_values {
  const float* firsts = nullptr;
  const float* seconds = nullptr;
  int shift = 0;

  [[nodiscard]] i64 index(i64 pair) const {
    return RESTRIDE_HAS_VECTOR_PAIRS ? pair >> shift : pair;
  }
  [[nodiscard]] float first(i64 pair) const { return firsts[index(pair)]; }
  [[nodiscard]] float second(i64 pair) const { return seconds[index(pair)]; }
};

/// Room to repeat the values of blocks that no shift can find.
class pair_lists {
 public:
  pair_values of(const float* values, const paired_run& run) {
    const i64 pairs = run.count / 2;
    if (run.run == 1) {
      for (i64 i = 0; i < pairs; ++i) {
        firsts_[i] = values[2 * i];
        seconds_[i] = values[2 * i + 1];
      }
      return {firsts_.data(), seconds_.data()};
    }
    const i64 step = run.run / 2;
    if constexpr (RESTRIDE_HAS_VECTOR_PAIRS) {
      if (run.first_run >= run.count)
        return {values, values, std::countr_zero(std::uint64_t{most_paired_elements})};
      const auto width = static_cast<std::uint64_t>(step);
      if (run.first_run == run.run && std::has_single_bit(width))
        return {values, values, std::countr_zero(width)};
    }
    // The next run overwrites what a store has too many.
    const hn::CappedTag<float, spare_values> d;
    for (i64 at = 0, end = run.first_run / 2; at < pairs; at = end, end += step, ++values) {
      for (; at < std::min(end, pairs); at += hn::MaxLanes(d))
        hn::StoreU(hn::Set(d, *values), d, &firsts_[at]);
    }
    return {firsts_.data(), firsts_.data()};
  }

 private:
  HWY_ALIGN std::array<float, most_paired_elements / 2 + spare_values> firsts_;
  HWY_ALIGN std::array<float, most_paired_elements / 2> seconds_;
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

#if RESTRIDE_HAS_VECTOR_PAIRS

using all_floats = hn::ScalableTag<float>;
using all_words = hn::RebindToSigned<all_floats>;
using float_lanes = hn::Vec<all_floats>;
using word_lanes = hn::Vec<all_words>;
constexpr i64 pair_lanes = hn::MaxLanes(all_floats{});

/// A lane for each pair.
struct float_pairs {
  float_lanes even;
  float_lanes odd;
};

/// `IsShared` says that a pair has one value.
template <bool IsShared>
class vector_values {
 public:
  HWY_INLINE explicit vector_values(const pair_values& values)
      : values_{values},
        lanes_{hn::IndicesFromVec(all_floats{},
                                  hn::ShiftRightSame(hn::Iota(all_words{}, 0), values.shift))} {}

  /// `pair` is a multiple of the lanes.
  [[nodiscard]] HWY_INLINE float_pairs at(i64 pair) const {
    constexpr all_floats d;
    if constexpr (IsShared) {
      const float_lanes both =
          hn::TableLookupLanes(hn::LoadU(d, values_.firsts + values_.index(pair)), lanes_);
      return {both, both};
    } else {
      return {hn::LoadU(d, values_.firsts + pair), hn::LoadU(d, values_.seconds + pair)};
    }
  }

 private:
  pair_values values_;
  decltype(hn::IndicesFromVec(all_floats{}, word_lanes{})) lanes_;
};

template <class Wide>
HWY_INLINE float_pairs load_pairs(const std::byte* source) {
  constexpr all_floats d;
  if constexpr (std::is_same_v<Wide, bfloat16>) {
    const word_lanes both = load(all_words{}, source);
    return {hn::BitCast(d, hn::ShiftLeft<16>(both)),
            hn::BitCast(d, hn::And(both, hn::Set(all_words{}, ~0xffff)))};
  } else {
    const float_lanes low = load_values<Wide>(d, source);
    const float_lanes high = load_values<Wide>(d, source + pair_lanes * sizeof(Wide));
    return {hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low)};
  }
}

/// Neither is a NaN.
template <class Wide, bool IsExact>
HWY_INLINE void store_pairs(float_lanes even, float_lanes odd, std::byte* result) {
  constexpr all_floats d;
  constexpr hn::Repartition<std::uint16_t, all_floats> halves;
  if constexpr (std::is_same_v<Wide, bfloat16>) {
    const auto rounded = [](float_lanes x) HWY_ATTR {
      const word_lanes bits = hn::BitCast(all_words{}, x);
      return IsExact ? bits : round_off_bits<16>(bits);
    };
    store(hn::OddEven(hn::BitCast(halves, rounded(odd)),
                      hn::BitCast(halves, hn::ShiftRight<16>(rounded(even)))),
          result);
  } else {
    HWY_ALIGN std::array<float, 2 * pair_lanes> both;
    hn::StoreInterleaved2(even, odd, d, both.data());
    store_vector<Wide>(d, hn::Load(d, both.data()), result);
    store_vector<Wide>(d, hn::Load(d, &both[pair_lanes]), result + pair_lanes * sizeof(Wide));
  }
}

/// As `e2m1_from_float`. Here and in the next, bits above the lowest eight are no part of the
/// result.
HWY_INLINE word_lanes e2m1_codes(float_lanes x) {
  constexpr all_floats d;
  const float_lanes size = hn::Abs(x);
  const auto line = [&](float slope, float start) HWY_ATTR {
    return hn::BitCast(all_words{},
                       hn::MulAdd(size, hn::Set(d, slope), hn::Set(d, 0x1p23F + start)));
  };
  const word_lanes ones = hn::BitCast(all_words{}, hn::Add(size, hn::Set(d, 0x1p23F + 2)));
  const word_lanes code = hn::Min(hn::Min(line(2, 0), ones),
                                  hn::Min(line(0.5F, 4), hn::Set(all_words{}, E2M1_ROUNDER + 7)));
  return hn::OrAnd(code, hn::ShiftRight<28>(hn::BitCast(all_words{}, x)), hn::Set(all_words{}, 8));
}

/// As `integer4_from_float`.
HWY_INLINE word_lanes integer4_codes(const scale_args& rules, float_lanes x, float_lanes zero) {
  constexpr all_floats d;
  const float_lanes whole = hn::Round(zero);
  const float_lanes sum = hn::Add(hn::Round(hn::Add(x, hn::Sub(zero, whole))), whole);
  // On x86 a NaN gives the second argument.
  const float_lanes fitted = hn::Min(hn::Max(sum, hn::Set(d, float_from_bits(rules.lowest))),
                                     hn::Set(d, float_from_bits(rules.highest)));
  return hn::And(hn::BitCast(all_words{}, hn::Add(fitted, hn::Set(d, 0x1.8p23F))),
                 hn::Set(all_words{}, 15));
}

/// Gives the pairs that it has done.
template <class Wide, bool IsFloat, bool IsQuick, bool IsShared>
HWY_INLINE i64 narrow_vectors(const scale_args& rules, const paired_run& run,
                              const pair_values& factors, const pair_values& zeros) {
  const vector_values<IsShared> all_factors{factors};
  const vector_values<IsShared> all_zeros{zeros};
  const auto codes = [&](float_lanes x, float_lanes factor, float_lanes zero) HWY_ATTR {
    float_lanes quotient =
        IsQuick || rules.multiplies != 0 ? hn::Mul(x, factor) : hn::Div(x, factor);
    if constexpr (!IsQuick) quotient = hn::IfThenElseZero(hn::Eq(quotient, quotient), quotient);
    return IsFloat ? e2m1_codes(quotient) : integer4_codes(rules, quotient, zero);
  };
  const auto bytes_at = [&](i64 pair) HWY_ATTR {
    const float_pairs x = load_pairs<Wide>(run.source + 2 * pair * sizeof(Wide));
    const float_pairs factor = all_factors.at(pair);
    const float_pairs zero = IsFloat ? factor : all_zeros.at(pair);
    return hn::Or(codes(x.even, factor.even, zero.even),
                  hn::ShiftLeft<4>(codes(x.odd, factor.odd, zero.odd)));
  };
  i64 i = 0;
  for (; i + 4 * pair_lanes <= run.count / 2; i += 4 * pair_lanes) {
#pragma GCC unroll 8
    for (std::size_t line = 0; line < 8 * pair_lanes * sizeof(Wide); line += line_bytes)
      prefetch(run.source + 2 * i * sizeof(Wide), run.ahead + line);
    const auto low = low_halves<std::uint16_t>(bytes_at(i), bytes_at(i + pair_lanes));
    const auto high =
        low_halves<std::uint16_t>(bytes_at(i + 2 * pair_lanes), bytes_at(i + 3 * pair_lanes));
    store(low_halves<std::uint8_t>(low, high), run.result + i);
  }
  for (; i + pair_lanes <= run.count / 2; i += pair_lanes) {
    store(hn::DemoteTo(hn::Rebind<std::uint8_t, all_words>{},
                       hn::And(bytes_at(i), hn::Set(all_words{}, 0xff))),
          run.result + i);
  }
  return i;
}

template <four_bits Stored>
HWY_INLINE float_lanes decoded(word_lanes codes) {
  constexpr all_floats d;
  if constexpr (Stored == four_bits::float4_e2m1fn) {
    HWY_ALIGN static constexpr std::array<float, 16> values{0,    0.5,  1,  1.5,  2,  3,  4,  6,
                                                            -0.0, -0.5, -1, -1.5, -2, -3, -4, -6};
    const word_lanes index = pair_lanes == 16 ? codes : hn::And(codes, hn::Set(all_words{}, 7));
    const float_lanes x =
        hn::TableLookupLanes(hn::Load(d, values.data()), hn::IndicesFromVec(d, index));
    return pair_lanes == 16 ? x : hn::CopySignToAbs(x, hn::BitCast(d, hn::ShiftLeft<28>(codes)));
  } else if constexpr (Stored == four_bits::int4) {
    return hn::ConvertTo(d, hn::ShiftRight<28>(hn::ShiftLeft<28>(codes)));
  } else {
    return hn::ConvertTo(d, codes);
  }
}

/// For products that neither saturate nor are NaN. Gives the pairs that it has done.
template <class Wide, four_bits Stored, bool IsShared, bool IsExact>
HWY_INLINE i64 widen_vectors(const paired_run& run, const pair_values& factors,
                             const pair_values& zeros) {
  const vector_values<IsShared> all_factors{factors};
  const vector_values<IsShared> all_zeros{zeros};
  i64 i = 0;
#pragma GCC unroll 2
  for (; i + pair_lanes <= run.count / 2; i += pair_lanes) {
    prefetch(run.source + i, run.ahead);
    const word_lanes bytes =
        hn::PromoteTo(all_words{}, load_as<std::uint8_t>(all_floats{}, run.source + i));
    float_pairs x{decoded<Stored>(hn::And(bytes, hn::Set(all_words{}, 15))),
                  decoded<Stored>(hn::ShiftRight<4>(bytes))};
    if constexpr (Stored != four_bits::float4_e2m1fn) {
      const float_pairs zero = all_zeros.at(i);
      x = {hn::Sub(x.even, zero.even), hn::Sub(x.odd, zero.odd)};
    }
    const float_pairs factor = all_factors.at(i);
    store_pairs<Wide, IsExact>(hn::Mul(x.even, factor.even), hn::Mul(x.odd, factor.odd),
                               run.result + 2 * i * sizeof(Wide));
  }
  return i;
}

#endif

/// For the plain loops, from pair `first` on. A prefetch within them would stop their vectorising.
HWY_INLINE void prefetch_rest(const paired_run& run, i64 first, i64 pair_bytes) {
  for (i64 at = first * pair_bytes; run.ahead != 0 && at < run.count / 2 * pair_bytes;
       at += line_bytes)
    prefetch(run.source, run.ahead + at);
}

template <class Wide, bool IsFloat, bool IsQuick>
HWY_INLINE void narrow_pairs(const scale_args rules, const paired_run run,
                             const pair_values& factors, const pair_values& zeros,
                             std::byte* __restrict result) {
  const auto narrowed = [&](float x, float factor, float zero) HWY_ATTR {
    float quotient = IsQuick || rules.multiplies != 0 ? x * factor : x / factor;
    if constexpr (!IsQuick) quotient = quotient == quotient ? quotient : 0;
    if constexpr (IsFloat) return e2m1_from_float(quotient);
    return integer4_from_float(rules, quotient, zero);
  };
  i64 i = 0;
#if RESTRIDE_HAS_VECTOR_PAIRS
  i = run.run == 1 ? narrow_vectors<Wide, IsFloat, IsQuick, false>(rules, run, factors, zeros)
                   : narrow_vectors<Wide, IsFloat, IsQuick, true>(rules, run, factors, zeros);
#endif
  prefetch_rest(run, i, 2 * sizeof(Wide));
  for (; i < run.count / 2; ++i) {
    const auto [first, second] = load_pair<Wide>(run.source, i);
    result[i] = static_cast<std::byte>(narrowed(first, factors.first(i), zeros.first(i)) |
                                       narrowed(second, factors.second(i), zeros.second(i)) << 4);
  }
}

template <class Wide, four_bits Stored, bool IsQuick>
HWY_INLINE void widen_pairs(const scale_args rules, const paired_run run,
                            const pair_values& factors, const pair_values& zeros,
                            std::byte* __restrict result) {
  const float highest = float_from_bits(rules.highest);
  const auto widened = [&](u32 bits, float factor, float zero) HWY_ATTR {
    const float x = Stored == four_bits::float4_e2m1fn
                        ? float_from_e2m1(bits)
                        : float_from_integer4(bits, Stored == four_bits::int4) - zero;
    const float product = x * factor;
    const bool saturates =
        !IsQuick && (fabs(product) > highest) & (fabs(x) < INFINITY) & (fabs(factor) < INFINITY);
    return saturates ? std::copysign(highest, product) : product;
  };
  i64 i = 0;
#if RESTRIDE_HAS_VECTOR_PAIRS
  if constexpr (IsQuick) {
    constexpr bool can_be_exact =
        std::is_same_v<Wide, bfloat16> && Stored == four_bits::float4_e2m1fn;
    i = run.run == 1 ? widen_vectors<Wide, Stored, false, false>(run, factors, zeros)
        : run.factors_are == factor_kind::exact
            ? widen_vectors<Wide, Stored, true, can_be_exact>(run, factors, zeros)
            : widen_vectors<Wide, Stored, true, false>(run, factors, zeros);
  }
#endif
  prefetch_rest(run, i, 1);
  for (; i < run.count / 2; ++i) {
    const auto byte = static_cast<u32>(run.source[i]);
    store_pair<Wide, !IsQuick>(widened(byte, factors.first(i), zeros.first(i)),
                               widened(byte >> 4, factors.second(i), zeros.second(i)), result, i);
  }
}

template <class Wide, bool Widens, four_bits Stored>
HWY_FLATTEN void scale_pairs(const scale_args& rules, const paired_run& run) {
  constexpr bool is_float = Stored == four_bits::float4_e2m1fn;
  std::array<pair_lists, is_float ? 1 : 2> lists;
  const pair_values factors = lists.front().of(run.factors, run);
  const pair_values zeros = is_float ? factors : lists.back().of(run.zeros, run);
  const bool needs_care = run.factors_are == factor_kind::risky;
  if constexpr (Widens) {
    needs_care ? widen_pairs<Wide, Stored, false>(rules, run, factors, zeros, run.result)
               : widen_pairs<Wide, Stored, true>(rules, run, factors, zeros, run.result);
  } else if (is_float && !needs_care && rules.multiplies != 0) {
    narrow_pairs<Wide, is_float, true>(rules, run, factors, zeros, run.result);
  } else {
    narrow_pairs<Wide, is_float, false>(rules, run, factors, zeros, run.result);
  }
}

template <class Wide, bool Widens>
pair_kernel kernel_for(four_bits stored) {
  using enum four_bits;
  constexpr std::array all{scale_pairs<Wide, Widens, float4_e2m1fn>,
                           scale_pairs<Wide, Widens, int4>, scale_pairs<Wide, Widens, uint4>};
  return all.at(static_cast<std::size_t>(stored));
}

template <class Wide>
pair_kernel kernel_for(bool widens, four_bits stored) {
  return widens ? kernel_for<Wide, true>(stored) : kernel_for<Wide, false>(stored);
}

pair_kernel target_pair_kernel(dtype wide, bool widens, four_bits stored) {
  if (wide == dtype::float32) return kernel_for<float>(widens, stored);
  return wide == dtype::float16 ? kernel_for<float16>(widens, stored)
                                : kernel_for<bfloat16>(widens, stored);
}

}  // namespace
}  // namespace restride::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::detail::cpu {

HWY_EXPORT(target_pair_kernel);

pair_kernel best_pair_kernel(dtype wide, bool widens, four_bits stored) {
  return HWY_DYNAMIC_DISPATCH(target_pair_kernel)(wide, widens, stored);
}

}  // namespace restride::detail::cpu
#endif
