// Highway includes this file once for each target.

#include "backend/cpu/quantize/row_kernels.hpp"

#include <algorithm>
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

template <class Bits>
void raise_runs(const std::byte* source, i64 count, i64 run, std::uint32_t* maxima) {
  constexpr hn::CappedTag<Bits, 16> d;
  constexpr i64 lanes = hn::MaxLanes(d);
  for (i64 first = 0; first < count; first += run, ++maxima) {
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

template <class From, class To>
HWY_INLINE void scale_chunk(const std::byte* source, const float* scales, const scaled_row& row,
                            std::byte* result) {
  constexpr floats d;
  constexpr i64 lanes = hn::MaxLanes(d);
  const float_vector highest = hn::Set(d, row.highest);
  float_vector values[vectors_in_block];
#pragma GCC unroll 4
  for (int v = 0; v < vectors_in_block; ++v) {
    const float_vector x = load_values<From>(d, source + v * lanes * sizeof(From));
    const float_vector scale = hn::LoadU(d, scales + v * lanes);
    if constexpr (sizeof(From) == 1) {
      values[v] = hn::Mul(x, scale);
      if (HWY_UNLIKELY(row.may_overflow)) {
        values[v] = hn::IfThenElse(hn::And(hn::IsFinite(x), hn::IsFinite(scale)),
                                   limited(values[v], highest), values[v]);
      }
    } else {
      values[v] = hn::IfThenElseZero(hn::Eq(scale, scale), hn::Div(x, scale));
      if constexpr (!std::is_same_v<To, float8_e4m3fn>) values[v] = limited(values[v], highest);
    }
  }
  store_block<To>(d, values, result);
}

#else

constexpr i64 chunk = 1;

template <class From, class To>
HWY_INLINE void scale_chunk(const std::byte* source, const float* scales, const scaled_row& row,
                            std::byte* result) {
  From stored;
  std::memcpy(&stored, source, sizeof stored);
  const auto x = static_cast<float>(value_of(stored));
  constexpr bool widens = sizeof(From) == 1;
  float value = widens ? x * *scales : std::isnan(*scales) ? 0 : x / *scales;
  if (!widens || (std::isfinite(x) && std::isfinite(*scales)))
    value = std::clamp(value, -row.highest, row.highest);
  const To converted = cast<To, rounding::nearest>(value);
  std::memcpy(result, &converted, sizeof converted);
}

#endif

/// A run's last chunk overlaps the one before.
template <class From, class To>
void scale_row(const scaled_row& given) {
  const scaled_row row = given;
  const i64 run = row.run == 1 ? row.count : row.run;
  const i64 scale_step = row.run == 1 ? 1 : 0;
  HWY_ALIGN float repeated[chunk];
  for (i64 first = 0, block = 0; first < row.count; first += run, ++block) {
    const i64 count = std::min(run, row.count - first);
    const std::byte* const source = row.source + first * sizeof(From);
    std::byte* const result = row.result + first * sizeof(To);
    std::fill_n(repeated, chunk, row.scales[block]);
    if (count < chunk) {
      std::byte padded[chunk * sizeof(From)]{};
      std::byte converted[chunk * sizeof(To)];
      std::memcpy(padded, source, count * sizeof(From));
      std::copy_n(row.scales, count * scale_step, repeated);
      scale_row<From, To>(
          {padded, converted, chunk, repeated, 1, 0, row.highest, row.may_overflow});
      std::memcpy(result, converted, count * sizeof(To));
      continue;
    }
    const float* const scales = row.run == 1 ? row.scales : repeated;
    for (i64 next = 0; next < count; next += chunk) {
      const i64 i = std::min(next, count - chunk);
      for (std::size_t line = 0; line < chunk * sizeof(From); line += line_bytes)
        prefetch(source + i * sizeof(From), row.ahead + line);
      scale_chunk<From, To>(source + i * sizeof(From), scales + i * scale_step, row,
                            result + i * sizeof(To));
    }
  }
}

template <class Wide, class Narrow>
constexpr bool is_scaled_pair = is_one_of<Wide, float, float16, bfloat16> &&
                                is_one_of<Narrow, std::int8_t, float8_e4m3fn, float8_e5m2>;

quantize_kernels target_quantize_kernels(dtype source, dtype destination) {
  return with_stored_type(source, [&]<class From>(From) {
    return with_stored_type(destination, []<class To>(To) -> quantize_kernels {
      if constexpr (is_scaled_pair<From, To>) {
        using Bits = hwy::SignedFromSize<sizeof(From)>;
        return {raise_each<Bits>, raise_runs<Bits>, scale_row<From, To>};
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
