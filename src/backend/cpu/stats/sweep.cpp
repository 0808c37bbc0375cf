#include "backend/cpu/stats/sweep.hpp"

#include "backend/cpu/read_ahead.hpp"
#include "backend/cpu/scalar_cast.hpp"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "backend/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/stats/sweep.cpp"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
// This must come after it.
#include <hwy/highway.h>

#include "backend/cpu/float8_digits-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::detail::cpu::HWY_NAMESPACE {
namespace {

using doubles = hn::ScalableTag<double>;
using floats = hn::ScalableTag<float>;

// Far enough to hide the memory's latency, and near enough to stay in the first cache.
constexpr std::int64_t prefetch_bytes = 4096;

// Independent sums, to hide the latency of additions.
constexpr std::size_t chains = 4;

template <class D>
HWY_INLINE auto load_as(D d, const std::byte* at) {
  return hn::LoadU(d, reinterpret_cast<const hn::TFromD<D>*>(at));
}

/// From the bits of float16 numbers.
template <class D, class V>
HWY_INLINE auto from_halves(D df, V bits) {
  const auto value = hn::PromoteTo(df, hn::BitCast(hn::Rebind<hwy::float16_t, D>{}, bits));
  if constexpr (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3) return value;
  // Highway's own conversion takes infinities and NaNs for large numbers.
  const hn::Rebind<std::uint32_t, D> du;
  const auto halves = hn::PromoteTo(du, hn::BitCast(hn::Rebind<std::uint16_t, D>{}, bits));
  const auto exponent = hn::Set(du, 0x7c00);
  const auto special = hn::Eq(hn::And(halves, exponent), exponent);
  return hn::Or(value, hn::BitCast(df, hn::IfThenElseZero(special, hn::Set(du, 0x7f800000))));
}

/// As many elements as `d` has lanes, in the narrowest type that vectors can compare.
template <class T, class D>
HWY_INLINE auto load_comparable(D /*d*/, const std::byte* at) {
  const hn::Rebind<float, D> df;
  if constexpr (std::is_same_v<T, bool_byte>) {
    const hn::Rebind<std::uint8_t, D> db;
    return hn::Min(load_as(db, at), hn::Set(db, 1));
  } else if constexpr (std::is_same_v<T, float8_e8m0fnu>) {
    const hn::Rebind<std::uint32_t, D> du;
    const auto exponent = hn::PromoteTo(du, load_as(hn::Rebind<std::uint8_t, D>{}, at));
    // The fraction's top bit makes the first code 2^-127, and the last a NaN.
    const auto is_end = hn::Or(hn::Eq(exponent, hn::Zero(du)), hn::Eq(exponent, hn::Set(du, 255)));
    const auto fraction = hn::IfThenElseZero(is_end, hn::Set(du, 1U << 22));
    return hn::BitCast(df, hn::Or(hn::ShiftLeft<23>(exponent), fraction));
  } else if constexpr (is_float8<T>) {
    return with_float8_exponent<T>(
        from_halves(df, digits_of_float8<T>(hn::Rebind<std::int16_t, D>{}, at)));
  } else if constexpr (std::is_same_v<T, bfloat16>) {
    return hn::PromoteTo(df, load_as(hn::Rebind<hwy::bfloat16_t, D>{}, at));
  } else if constexpr (std::is_same_v<T, float16>) {
    return from_halves(df, load_as(hn::Rebind<std::uint16_t, D>{}, at));
  } else {
    return load_as(hn::Rebind<T, D>{}, at);
  }
}

/// Exactly, to float32 for bytes and otherwise to float64.
template <class D, class V>
HWY_INLINE auto widen(D d, V value) {
  using lane = hn::TFromV<V>;
  const hn::Rebind<std::int32_t, D> di;
  if constexpr (std::is_same_v<lane, double>) {
    return value;
  } else if constexpr (sizeof(lane) == 1) {
    return hn::ConvertTo(d, hn::PromoteTo(di, value));
  } else if constexpr (sizeof(lane) == 2) {
    return hn::PromoteTo(d, hn::PromoteTo(di, value));
  } else if constexpr (std::is_same_v<lane, std::uint32_t>) {
    const auto lowered = hn::Xor(hn::BitCast(di, value), hn::SignBit(di));
    return hn::Add(hn::PromoteTo(d, lowered), hn::Set(d, 0x1p31));
  } else {
    return hn::PromoteTo(d, value);
  }
}

/// Combines each lane of `value` with its own entry of `to`.
template <class V, class Combine>
HWY_INLINE void fold_into(double* to, V value, Combine combine) {
  constexpr hn::DFromV<V> d;
  constexpr doubles dd;
  hn::TFromV<V> lanes[hn::MaxLanes(d)];
  hn::StoreU(value, d, lanes);
  for (std::size_t i = 0; i < hn::MaxLanes(d); i += hn::MaxLanes(dd)) {
    const auto part = hn::LoadU(hn::Rebind<hn::TFromV<V>, doubles>{}, lanes + i);
    const auto wide = [&] {
      if constexpr (sizeof(lanes[0]) == 1) {
        return hn::PromoteTo(dd, hn::PromoteTo(hn::Rebind<std::int32_t, doubles>{}, part));
      } else {
        return widen(dd, part);
      }
    }();
    hn::StoreU(combine(hn::LoadU(dd, to + i), wide), dd, to + i);
  }
}

template <class T>
struct strip {
  using working = std::conditional_t<sizeof(T) == 1 && !is_float8<T>, floats, doubles>;
  static constexpr std::size_t step = hn::MaxLanes(working{});
  static constexpr std::size_t size = chains * step;
  static constexpr bool has_pivot = sizeof(T) > 2 || dtype::of<T>().is_float();
  using comparable = hn::TFromV<decltype(load_comparable<T>(working{}, nullptr))>;
  using compared = hn::CappedTag<comparable, size>;
  static constexpr std::size_t compared_step = hn::MaxLanes(compared{});
  static constexpr std::size_t comparisons = size / compared_step;

  static void add(const std::byte* at, const sweep_rows& rows, std::int64_t ahead,
                  const lane_sums& lanes, std::size_t first_lane) {
    const working d;
    hn::Vec<working> pivot[chains];
    hn::Vec<working> sum[chains];
    hn::Vec<working> squares[chains];
    hn::Vec<compared> low[comparisons];
    hn::Vec<compared> high[comparisons];
    for (std::size_t i = 0; i < chains; ++i) {
      pivot[i] = sum[i] = squares[i] = hn::Zero(d);
      if constexpr (has_pivot) pivot[i] = hn::LoadU(d, lanes.pivot + first_lane + i * step);
    }
    for (std::size_t i = 0; i < comparisons; ++i) {
      low[i] = high[i] = load_comparable<T>(compared{}, at + i * compared_step * sizeof(T));
    }

    for (std::int64_t row = 0; row < rows.count; ++row) {
      const std::byte* const here = at + row * rows.stride;
      for (std::size_t line = 0; line < size * sizeof(T); line += 64) prefetch(here + line, ahead);
#pragma GCC unroll 4
      for (std::size_t i = 0; i < comparisons; ++i) {
        const auto x = load_comparable<T>(compared{}, here + i * compared_step * sizeof(T));
        low[i] = hn::Min(low[i], x);
        high[i] = hn::Max(high[i], x);
      }
#pragma GCC unroll 4
      for (std::size_t i = 0; i < chains; ++i) {
        auto x = widen(d, load_comparable<T>(d, here + i * step * sizeof(T)));
        if constexpr (has_pivot) x = hn::Sub(x, pivot[i]);
        sum[i] = hn::Add(sum[i], x);
        squares[i] = hn::MulAdd(x, x, squares[i]);
      }
    }

    using wide = hn::Vec<doubles>;
    const auto plus = [](wide a, wide b) { return hn::Add(a, b); };
#pragma GCC unroll 4
    for (std::size_t i = 0; i < chains; ++i) {
      fold_into(lanes.sum + first_lane + i * step, sum[i], plus);
      fold_into(lanes.squares + first_lane + i * step, squares[i], plus);
    }
#pragma GCC unroll 4
    for (std::size_t i = 0; i < comparisons; ++i) {
      const std::size_t lane = first_lane + i * compared_step;
      fold_into(lanes.low + lane, low[i], [](wide a, wide b) { return hn::Min(a, b); });
      fold_into(lanes.high + lane, high[i], [](wide a, wide b) { return hn::Max(a, b); });
    }
  }
};

template <class T>
void add_rows(const sweep_rows& rows, const lane_sums& lanes) {
  const auto width = static_cast<std::size_t>(rows.width);
  // One strip walks straight through memory. Several fetch the rows of the next call.
  const std::int64_t ahead = width == strip<T>::size
                                 ? (prefetch_bytes / rows.stride + 1) * rows.stride
                                 : rows.count * rows.stride;
  for (std::size_t lane = 0; lane < width; lane += strip<T>::size) {
    const std::size_t column = std::min(lane, width - strip<T>::size);
    strip<T>::add(rows.first + column * sizeof(T), rows, ahead, lanes, lane);
  }
}

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): Highway's tables name them.
sweeper choose_sweeper(dtype type) {
  return with_stored_type(type, []<class Stored>(Stored) -> sweeper {
    if constexpr (is_complex<Stored> || is_wide_integer<Stored>) {
      return {};
    } else {
      return {add_rows<Stored>, strip<Stored>::size};
    }
  });
}

std::uint64_t read_vectors(const std::byte* first, std::int64_t count) {
  constexpr hn::ScalableTag<std::uint8_t> d;
  constexpr std::int64_t line = 64;
  auto seen = hn::Zero(d);
  std::int64_t done = 0;
  for (; done + line <= count; done += line) {
    prefetch(first + done, prefetch_bytes);
    for (std::size_t i = 0; i < line; i += hn::MaxLanes(d)) {
      seen = hn::Xor(seen, load_as(d, first + done + i));
    }
  }
  std::uint8_t lanes[hn::MaxLanes(d)];
  hn::StoreU(seen, d, lanes);
  std::uint64_t total = 0;
  for (const std::uint8_t lane : lanes) total += lane;
  for (; done < count; ++done) total += std::to_integer<std::uint8_t>(first[done]);
  return total;
}
// NOLINTEND(misc-use-internal-linkage)

}  // namespace restride::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::detail::cpu {

HWY_EXPORT(choose_sweeper);
HWY_EXPORT(read_vectors);

sweeper sweeper_for(dtype type) {
  return HWY_DYNAMIC_DISPATCH(choose_sweeper)(type);
}

std::uint64_t read_bytes(const std::byte* first, std::int64_t count) {
  return HWY_DYNAMIC_DISPATCH(read_vectors)(first, count);
}

}  // namespace restride::detail::cpu
#endif
