// Highway includes this file once for each target.

#include "backend/cpu/frames/short_filters.hpp"

#include <bit>
#include <cstring>

#include "backend/cpu/kernels.hpp"
#include "backend/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/frames/short_filters.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backend/cpu/vector_access-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::detail::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR

const short_filters* target_short_filters() {
  return nullptr;
}

#else

using std::uint8_t;
using i64 = std::int64_t;

constexpr hn::ScalableTag<uint8_t> bytes;
constexpr hn::ScalableTag<std::int16_t> halves;
constexpr hn::ScalableTag<std::int32_t> words;
constexpr i64 lanes = hn::MaxLanes(bytes);
using byte_vector = hn::Vec<decltype(bytes)>;
using half_vector = hn::Vec<decltype(halves)>;
using word_vector = hn::Vec<decltype(words)>;

// NOLINTNEXTLINE(bugprone-macro-parentheses): `part` is a name that it declares.
#define EACH(part, count) _Pragma("GCC unroll 4") for (int part = 0; part < (count); ++part)

HWY_INLINE word_vector dot_pairs(half_vector values, half_vector weights) {
  auto rest = hn::Zero(words);
  const auto some = hn::ReorderWidenMulAccumulate(words, values, weights, hn::Zero(words), rest);
  return hn::RearrangeToOddPlusEven(some, rest);
}

template <class Pair>
HWY_INLINE half_vector repeated(Pair weights) {
  return hn::BitCast(halves, hn::Set(words, std::bit_cast<std::int32_t>(weights)));
}

/// The lower or the upper half of each 16-byte block, as 16-bit numbers.
HWY_INLINE half_vector widened(byte_vector values, int half) {
  return hn::BitCast(halves, half == 0 ? hn::InterleaveLower(bytes, values, hn::Zero(bytes))
                                       : hn::InterleaveUpper(bytes, values, hn::Zero(bytes)));
}

/// The way back, for sums with `Bits` after the point: `low` gives each lane's first byte.
template <int Bits>
HWY_INLINE byte_vector to_levels(const word_vector (&low)[2], const word_vector (&high)[2]) {
  const auto limited = [](const word_vector(&sums)[2]) HWY_ATTR {
    const auto both =
        hn::ReorderDemote2To(halves, hn::ShiftRight<Bits>(sums[0]), hn::ShiftRight<Bits>(sums[1]));
    return hn::Min(hn::Max(both, hn::Zero(halves)), hn::Set(halves, 255));
  };
  return hn::BitCast(bytes, hn::Or(limited(low), hn::ShiftLeft<8>(limited(high))));
}

void pick(std::span<const byte_pick> picks, const uint8_t* row, uint8_t* result) {
  const hn::Full128<uint8_t> block;
#pragma GCC unroll 4
  for (const byte_pick& next : picks) {
    hn::StoreU(hn::TableLookupBytes(hn::LoadU(block, row + next.source),
                                    hn::LoadU(block, next.indices.data())),
               block, result + next.result);
  }
}

template <int Pairs, bool HasFine>
void weigh_taps_by(std::span<const tap_pairs> given, i64 count, uint8_t* result) {
  const hn::Rebind<uint8_t, decltype(halves)> taps;
  std::array<tap_pairs, Pairs> pairs;
  EACH(pair, Pairs) pairs[pair] = given[pair];
  constexpr int dropped_bits = HasFine ? WEIGHT_BITS : WEIGHT_BITS - fine_bits;
  const auto levels_at = [&](i64 at) HWY_ATTR {
    word_vector sum = hn::Set(words, 1 << (dropped_bits - 1));
    EACH(pair, Pairs) {
      const auto [source, coarse, fine] = pairs[pair];
      const half_vector values = hn::PromoteTo(halves, hn::LoadU(taps, source + 2 * at));
      const word_vector part = dot_pairs(values, hn::LoadU(halves, coarse + 2 * at));
      if constexpr (HasFine) {
        sum += hn::ShiftLeft<fine_bits>(part) + dot_pairs(values, hn::LoadU(halves, fine + 2 * at));
      } else {
        sum += part;
      }
    }
    return hn::BitCast(halves, hn::ShiftRight<dropped_bits>(sum));
  };
  // Narrowing four vectors together takes fewer steps than each alone.
  const auto limited_at = [&](i64 at) HWY_ATTR {
    const half_vector both = hn::ConcatEven(halves, levels_at(at + lanes / 4), levels_at(at));
    return hn::BitCast(bytes, hn::Min(hn::Max(both, hn::Zero(halves)), hn::Set(halves, 255)));
  };
  for (i64 at = 0; at < count; at += lanes)
    hn::StoreU(hn::ConcatEven(bytes, limited_at(at + lanes / 2), limited_at(at)), bytes,
               result + at);
}

void weigh_taps(std::span<const tap_pairs> taps, i64 count, uint8_t* result) {
  const bool has_fine = taps[0].fine != nullptr;
  (taps.size() == 2 ? weigh_taps_by<2, true>
   : has_fine       ? weigh_taps_by<1, true>
                    : weigh_taps_by<1, false>)(taps, count, result);
}

template <bool HasFine, std::size_t Pairs>
void weigh_rows_by(std::span<const row_pair, Pairs> pairs, i64 count, uint8_t* __restrict result) {
  const hn::ScalableTag<std::uint16_t> twos;
  for (i64 at = 0; at < count; at += lanes) {
    word_vector sums[2][2];  // Of the even bytes and of the odd ones.
    EACH(odd, 2) EACH(half, 2) sums[odd][half] = hn::Set(words, 1 << (WEIGHT_BITS - 1));
    for (const row_pair& pair : pairs) {
      const auto a = hn::BitCast(twos, hn::LoadU(bytes, pair.rows[0] + at));
      const auto b = hn::BitCast(twos, hn::LoadU(bytes, pair.rows[1] + at));
      EACH(half, 2) {
        const auto both =
            half == 0 ? hn::InterleaveLower(twos, a, b) : hn::InterleaveUpper(twos, a, b);
        EACH(odd, 2) {
          const half_vector values = hn::BitCast(
              halves, odd == 0 ? hn::And(both, hn::Set(twos, 0xff)) : hn::ShiftRight<8>(both));
          sums[odd][half] += hn::ShiftLeft<fine_bits>(dot_pairs(values, repeated(pair.coarse)));
          if constexpr (HasFine) sums[odd][half] += dot_pairs(values, repeated(pair.fine));
        }
      }
    }
    hn::StoreU(to_levels<WEIGHT_BITS>(sums[0], sums[1]), bytes, result + at);
  }
}

void weigh_rows(std::span<const row_pair> pairs, i64 count, uint8_t* result) {
  if (pairs.size() > 1) return weigh_rows_by<true>(pairs, count, result);
  if (pairs[0].fine != std::array<std::int16_t, 2>{})
    return weigh_rows_by<true>(pairs.first<1>(), count, result);
  weigh_rows_by<false>(pairs.first<1>(), count, result);
}

/// Each 16-bit lane of `y` has two pixels, and that of `chroma` their u and v.
HWY_INLINE void convert_vector(const kernels::colour_matrix& matrix, byte_vector y,
                               byte_vector chroma, uint8_t* rgb) {
  byte_vector colours[3];
  EACH(c, 3) {
    word_vector sums[2][2];
    EACH(half, 2) {
      const word_vector tint = dot_pairs(widened(chroma, half), repeated(matrix.chroma[c])) +
                               hn::Set(words, matrix.offset[c]);
      EACH(odd, 2)
      sums[odd][half] = tint + dot_pairs(widened(y, half), repeated(matrix.luma << 16 * odd));
    }
    colours[c] = to_levels<COLOUR_BITS>(sums[0], sums[1]);
  }
  hn::StoreInterleaved3(colours[0], colours[1], colours[2], bytes, rgb);
}

void convert(const kernels::colour_matrix& given, yuv_row row, i64 count, uint8_t* rgb) {
  kernels::colour_matrix matrix = given;
  if (row.has_pairs && row.v < row.u) {
    row.u = row.v;
    for (std::uint32_t& pair : matrix.chroma) pair = std::rotl(pair, 16);
  }
  const hn::Half<decltype(bytes)> plane;
  const auto convert_at = [&](i64 at, const yuv_row& from, uint8_t* to) HWY_ATTR {
    const auto widen = [&](const uint8_t* values) HWY_ATTR {
      return hn::PromoteTo(halves, hn::LoadU(plane, values + at / 2));
    };
    convert_vector(matrix, hn::LoadU(bytes, from.y + at),
                   from.has_pairs
                       ? hn::LoadU(bytes, from.u + at)
                       : hn::BitCast(bytes, hn::Or(widen(from.u), hn::ShiftLeft<8>(widen(from.v)))),
                   to + 3 * at);
  };
  i64 at = 0;
  for (; at + lanes <= count; at += lanes) convert_at(at, row, rgb);
  if (at == count) return;
  uint8_t rest[3][lanes]{};
  const i64 left = count - at;
  std::memcpy(rest[0], row.y + at, left);
  if (row.has_pairs) {
    std::memcpy(rest[1], row.u + at, left + left % 2);
  } else {
    std::memcpy(rest[1], row.u + at / 2, (left + 1) / 2);
    std::memcpy(rest[2], row.v + at / 2, (left + 1) / 2);
  }
  uint8_t pixels[3 * lanes];
  convert_at(0, {rest[0], rest[1], rest[2], row.has_pairs}, pixels);
  std::memcpy(rgb + 3 * at, pixels, 3 * left);
}

void weave(const uint8_t* planes, i64 pitch, i64 channels, i64 count, uint8_t* pixels) {
  if (count < lanes) {
    for (i64 i = 0; i < count * channels; ++i)
      pixels[i] = planes[i % channels * pitch + i / channels];
    return;
  }
  for (i64 next = 0; next < count; next += lanes) {
    const i64 at = std::min(next, count - lanes);
    const auto of = [&](int c) HWY_ATTR { return hn::LoadU(bytes, planes + c * pitch + at); };
    if (channels == 2) hn::StoreInterleaved2(of(0), of(1), bytes, pixels + 2 * at);
    if (channels == 3) hn::StoreInterleaved3(of(0), of(1), of(2), bytes, pixels + 3 * at);
    if (channels == 4) hn::StoreInterleaved4(of(0), of(1), of(2), of(3), bytes, pixels + 4 * at);
  }
}

#undef EACH

const short_filters* target_short_filters() {
  static constexpr short_filters all{pick, weigh_taps, weigh_rows, convert, weave};
  return &all;
}

#endif

}  // namespace
}  // namespace restride::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::detail::cpu {

HWY_EXPORT(target_short_filters);

const short_filters* best_short_filters() {
  return HWY_DYNAMIC_DISPATCH(target_short_filters)();
}

}  // namespace restride::detail::cpu
#endif
