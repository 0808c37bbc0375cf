// Highway includes this file once for each target.

#include "backend/cpu/quantize/row_kernels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "backend/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/quantize/row_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backend/cpu/vector_cast-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::detail::cpu::HWY_NAMESPACE {
namespace {

using i64 = std::int64_t;

template <class Bits>
HWY_INLINE Bits magnitude_at(const std::byte* source, i64 index) {
  Bits bits;
  std::memcpy(&bits, source + index * sizeof bits, sizeof bits);
  return bits & std::numeric_limits<Bits>::max();
}

template <class D>
HWY_INLINE auto magnitudes_at(D d, const std::byte* source, i64 index) {
  using Bits = hn::TFromD<D>;
  return hn::And(hn::LoadU(d, reinterpret_cast<const Bits*>(source + index * sizeof(Bits))),
                 hn::Set(d, std::numeric_limits<Bits>::max()));
}

template <class Bits>
void raise_each(const std::byte* source, i64 count, std::byte* maxima) {
  constexpr hn::ScalableTag<Bits> d;
  constexpr i64 lanes = hn::MaxLanes(d);
  auto* const most = reinterpret_cast<Bits*>(maxima);
  i64 i = 0;
#pragma GCC unroll 4
  for (; i + lanes <= count; i += lanes)
    hn::StoreU(hn::Max(hn::LoadU(d, most + i), magnitudes_at(d, source, i)), d, most + i);
  for (; i < count; ++i) most[i] = std::max(most[i], magnitude_at<Bits>(source, i));
}

#if HWY_TARGET != HWY_SCALAR

/// The maxima of as many short runs as a vector has lanes. Each step halves two vectors into one.
template <int Run, class D>
HWY_INLINE hn::Vec<D> maxima_of_runs(D d, const std::byte* source, i64 first) {
  if constexpr (Run == 1) {
    return magnitudes_at(d, source, first);
  } else {
    const auto low = maxima_of_runs<Run / 2>(d, source, first);
    const auto high = maxima_of_runs<Run / 2>(d, source, first + Run / 2 * hn::MaxLanes(d));
    return hn::Max(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low));
  }
}

/// Gives the runs that it has done. The last vector overlaps the one before.
template <class Bits, int Run>
i64 raise_short_runs(const std::byte* source, i64 runs, std::uint32_t* maxima) {
  constexpr hn::ScalableTag<Bits> d;
  constexpr i64 lanes = hn::MaxLanes(d);
  if (runs < lanes) return 0;
  for (i64 next = 0; next < runs; next += lanes) {
    const i64 first = std::min(next, runs - lanes);
    HWY_ALIGN Bits found[lanes];
    hn::Store(maxima_of_runs<Run>(d, source, first * Run), d, found);
    for (i64 i = 0; i < lanes; ++i)
      maxima[first + i] = std::max<std::uint32_t>(maxima[first + i], found[i]);
  }
  return runs;
}

#else

template <class Bits, int Run>
i64 raise_short_runs(const std::byte* /*source*/, i64 /*runs*/, std::uint32_t* /*maxima*/) {
  return 0;
}

#endif

template <class Bits>
void raise_runs(const std::byte* source, i64 count, i64 run, std::uint32_t* maxima) {
  constexpr hn::CappedTag<Bits, 16> d;
  constexpr i64 lanes = hn::MaxLanes(d);
  if (run == 1) {
    for (i64 i = 0; i < count; ++i)
      maxima[i] = std::max<std::uint32_t>(maxima[i], magnitude_at<Bits>(source, i));
    return;
  }
  const i64 done = run == 16   ? raise_short_runs<Bits, 16>(source, count / run, maxima)
                   : run == 32 ? raise_short_runs<Bits, 32>(source, count / run, maxima)
                               : 0;
  maxima += done;
  for (i64 first = done * run; first < count; first += run, ++maxima) {
    const i64 end = std::min(first + run, count);
    Bits most = 0;
    if (end - first < lanes) {
      for (i64 i = first; i < end; ++i) most = std::max(most, magnitude_at<Bits>(source, i));
    } else {
      auto seen = magnitudes_at(d, source, end - lanes);
#pragma GCC unroll 4
      for (i64 i = first; i < end - lanes; i += lanes)
        seen = hn::Max(seen, magnitudes_at(d, source, i));
      most = hn::GetLane(hn::MaxOfLanes(d, seen));
    }
    *maxima = std::max<std::uint32_t>(*maxima, most);
  }
}

#if RESTRIDE_HAS_VECTOR_CASTS

constexpr i64 chunk = vectors_in_block * hn::MaxLanes(floats{});

/// Keeps a NaN.
HWY_INLINE float_vector limited(float_vector x, float_vector highest) {
  return hn::IfThenElse(hn::Gt(hn::Abs(x), highest), hn::CopySignToAbs(highest, x), x);
}

using halves = hn::Repartition<std::uint16_t, floats>;

/// The low halves of the words of two vectors in turn, and likewise the high halves.
HWY_INLINE auto low_halves_in_turn(word_vector even, word_vector odd) {
  return hn::OddEven(hn::BitCast(halves{}, hn::ShiftLeft<16>(odd)), hn::BitCast(halves{}, even));
}
HWY_INLINE auto high_halves_in_turn(word_vector even, word_vector odd) {
  return hn::OddEven(hn::BitCast(halves{}, odd), hn::BitCast(halves{}, hn::ShiftRight<16>(even)));
}

/// Each result is in the low byte of its element's half. bfloat16 becomes float32 where it lies,
/// the even elements and then the odd ones, and half of the work is done on twice as many lanes.
template <class To, bool ByLane>
HWY_INLINE auto divide_bfloat16(const std::byte* source, const float* scales) {
  constexpr floats d;
  const float_vector first = hn::LoadU(d, scales);
  const float_vector second = hn::LoadU(d, scales + hn::MaxLanes(d));
  const word_vector pairs = load(words{}, source);
  const word_vector sizes = std::is_integral_v<To> ? pairs : hn::And(pairs, word(0x7fff7fff));
  const float_vector even = hn::Div(hn::BitCast(d, hn::ShiftLeft<16>(sizes)),
                                    ByLane ? hn::ConcatEven(d, second, first) : first);
  const float_vector odd = hn::Div(hn::BitCast(d, hn::And(sizes, word(~0xffff))),
                                   ByLane ? hn::ConcatOdd(d, second, first) : first);
  if constexpr (std::is_integral_v<To>) {
    const float_vector rounder = hn::Set(d, 0x1.8p23F);
    return low_halves_in_turn(hn::BitCast(words{}, hn::Add(even, rounder)),
                              hn::BitCast(words{}, hn::Add(odd, rounder)));
  } else {
    const word_vector left = rounded_to_float8<To>(hn::BitCast(words{}, even));
    const word_vector right = rounded_to_float8<To>(hn::BitCast(words{}, odd));
    const auto exponents =
        hn::ShiftRight<7 - float8_format<To>::fraction_bits>(high_halves_in_turn(left, right));
    const auto signs = hn::ShiftRight<8>(hn::BitCast(halves{}, hn::Xor(pairs, sizes)));
    return hn::Or(hn::Add(low_halves_in_turn(left, right), exponents), signs);
  }
}

template <class From>
HWY_INLINE std::array<float_vector, 2> load_two_narrow(const std::byte* source) {
  constexpr floats d;
  if constexpr (std::is_integral_v<From>) {
    return {load_values<From>(d, source), load_values<From>(d, source + hn::MaxLanes(d))};
  } else {
    const hn::RebindToSigned<halves> both;
    const auto digits = digits_of_float8<From>(both, source);
    const hn::Half<decltype(both)> half;
    return {from_digits<From>(hn::LowerHalf(half, digits)),
            from_digits<From>(hn::UpperHalf(half, digits))};
  }
}

/// Likewise the other way. No NaN here has bits that rounding would carry into its sign.
template <class From>
HWY_INLINE auto multiply_to_bfloat16(const std::byte* source, float_vector first,
                                     float_vector second) {
  const auto [low, high] = load_two_narrow<From>(source);
  const auto rounded = [](float_vector x) HWY_ATTR {
    return hn::BitCast(halves{}, round_off_bits<16>(hn::BitCast(words{}, x)));
  };
  return hn::ConcatOdd(halves{}, rounded(hn::Mul(high, second)), rounded(hn::Mul(low, first)));
}

template <class From, class To, bool ByLane, bool WithCare>
HWY_INLINE void scale_chunk(const std::byte* source, const float* scales, float limit,
                            std::byte* result) {
  constexpr floats d;
  constexpr i64 lanes = hn::MaxLanes(d);
  const auto scales_of = [&](int v) HWY_ATTR { return scales + (ByLane ? v * lanes : 0); };
  if constexpr (!WithCare && std::is_same_v<From, bfloat16>) {
    store(low_halves<std::uint8_t>(divide_bfloat16<To, ByLane>(source, scales),
                                   divide_bfloat16<To, ByLane>(source + 4 * lanes, scales_of(2))),
          result);
  } else if constexpr (!WithCare && std::is_same_v<To, bfloat16>) {
#pragma GCC unroll 2
    for (int v = 0; v < vectors_in_block; v += 2) {
      store(multiply_to_bfloat16<From>(source + v * lanes, hn::LoadU(d, scales_of(v)),
                                       hn::LoadU(d, scales_of(v + 1))),
            result + 2 * v * lanes);
    }
  } else {
    const float_vector highest = hn::Set(d, limit);
    float_vector values[vectors_in_block];
#pragma GCC unroll 4
    for (int v = 0; v < vectors_in_block; ++v) {
      const float_vector x = load_values<From>(d, source + v * lanes * sizeof(From));
      float_vector scale = hn::LoadU(d, scales_of(v));
      if constexpr (WithCare && sizeof(From) != 1) {
        const auto are_both_zero = hn::And(hn::Eq(x, hn::Zero(d)), hn::Eq(scale, hn::Zero(d)));
        scale = hn::IfThenElse(are_both_zero, hn::Set(d, 1), scale);
      }
      values[v] = sizeof(From) == 1 ? hn::Mul(x, scale) : hn::Div(x, scale);
      if constexpr (WithCare && sizeof(From) == 1) {
        values[v] = hn::IfThenElse(hn::And(hn::IsFinite(x), hn::IsFinite(scale)),
                                   limited(values[v], highest), values[v]);
      } else if constexpr (WithCare) {
        values[v] = hn::IfThenElseZero(hn::Eq(scale, scale), limited(values[v], highest));
      }
    }
    store_block<To>(d, values, result);
  }
}

#else

constexpr i64 chunk = 1;

template <class From, class To, bool ByLane, bool WithCare>
HWY_INLINE void scale_chunk(const std::byte* source, const float* scales, float limit,
                            std::byte* result) {
  From stored;
  std::memcpy(&stored, source, sizeof stored);
  const auto x = static_cast<float>(value_of(stored));
  constexpr bool widens = sizeof(From) == 1;
  float value = widens                   ? x * *scales
                : std::isnan(*scales)    ? 0
                : x == 0 && *scales == 0 ? x
                                         : x / *scales;
  if (!widens || (std::isfinite(x) && std::isfinite(*scales)))
    value = std::clamp(value, -limit, limit);
  const To converted = cast<To, rounding::nearest>(value);
  std::memcpy(result, &converted, sizeof converted);
}

#endif

/// Fewer elements than a chunk.
template <class From, class To>
HWY_NOINLINE void scale_few(const scaled_row& row, i64 first, i64 count) {
  std::byte padded[chunk * sizeof(From)]{};
  std::byte converted[chunk * sizeof(To)];
  float scales[chunk]{};
  std::memcpy(padded, row.source + first * sizeof(From), count * sizeof(From));
  for (i64 i = 0; i < count; ++i) scales[i] = row.scales[row.run == 1 ? i : first / row.run];
  scale_chunk<From, To, true, true>(padded, scales, row.highest, converted);
  std::memcpy(row.result + first * sizeof(To), converted, count * sizeof(To));
}

/// A run's last chunk overlaps the one before.
template <class From, class To, bool ByLane, bool WithCare>
HWY_INLINE void scale_runs(const scaled_row& given) {
  const auto [source, result, count, scales, run, ahead, highest, unused] = given;
  HWY_ALIGN float repeated[chunk];
  for (i64 first = 0, end = 0, block = 0; first < count; first = end, ++block) {
    end = ByLane ? count : std::min(first + run, count);
    if (end - first < chunk) return scale_few<From, To>(given, first, end - first);
    if constexpr (!ByLane) std::fill_n(repeated, chunk, scales[block]);
    for (i64 next = first; next < end; next += chunk) {
      const i64 i = std::min(next, end - chunk);
      for (std::size_t line = 0; line < chunk * sizeof(From); line += line_bytes)
        prefetch(source + i * sizeof(From), ahead + line);
      scale_chunk<From, To, ByLane, WithCare>(source + i * sizeof(From),
                                              ByLane ? scales + i : repeated, highest,
                                              result + i * sizeof(To));
    }
  }
}

template <class From, class To>
void scale_row(const scaled_row& row) {
  if (row.run == 1)
    return row.needs_care ? scale_runs<From, To, true, true>(row)
                          : scale_runs<From, To, true, false>(row);
  row.needs_care ? scale_runs<From, To, false, true>(row) : scale_runs<From, To, false, false>(row);
}

template <class Wide, class Narrow>
constexpr bool is_scaled_pair = is_one_of<Wide, float, float16, bfloat16> &&
                                is_one_of<Narrow, std::int8_t, float8_e4m3fn, float8_e5m2>;

quantize_kernels target_quantize_kernels(dtype source, dtype destination) {
  return with_stored_type(source, [&]<class From>(From) {
    return with_stored_type(destination, []<class To>(To) -> quantize_kernels {
      if constexpr (is_scaled_pair<From, To>) {
        using Bits = std::conditional_t<sizeof(From) == 2, std::int16_t, std::int32_t>;
        return {raise_each<Bits>, raise_runs<Bits>, scale_row<From, To>};
      } else if constexpr (is_scaled_pair<From, std::int8_t> && std::is_same_v<To, std::uint8_t>) {
        using Bits = std::conditional_t<sizeof(From) == 2, std::int16_t, std::int32_t>;
        return {raise_each<Bits>, raise_runs<Bits>, nullptr};
      } else if constexpr (is_scaled_pair<To, From>) {
        return {nullptr, nullptr, scale_row<From, To>};
      } else {
        return {};
      }
    });
  });
}

}  // namespace
}  // namespace restride::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::detail::cpu {

HWY_EXPORT(target_quantize_kernels);

quantize_kernels best_quantize_kernels(dtype source, dtype destination) {
  return HWY_DYNAMIC_DISPATCH(target_quantize_kernels)(source, destination);
}

}  // namespace restride::detail::cpu
#endif
