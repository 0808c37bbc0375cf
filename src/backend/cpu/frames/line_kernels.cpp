// Highway includes this file once for each target.

#include "backend/cpu/frames/line_kernels.hpp"

#include <algorithm>
#include <bit>

#include "backend/cpu/kernels.hpp"
#include "backend/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/frames/line_kernels.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backend/cpu/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::detail::cpu::HWY_NAMESPACE {
namespace {

constexpr std::int32_t half_a_level = 1 << (WEIGHT_BITS - 1);

#if HWY_TARGET == HWY_SCALAR

std::uint8_t limited(std::int32_t level) {
  return static_cast<std::uint8_t>(std::clamp(level, 0, 255));
}

void transpose_runs(const lane_runs& runs, std::int64_t offset, int count, pixel_line* lines) {
  for (int i = 0; i < count * transposed_bytes; ++i) {
    for (int lane = 0; lane < line_lanes; ++lane) lines[i].lanes[lane] = runs[lane][offset + i];
  }
}

void pair_up(line_steps lines, int count, line_pair* pairs) {
  for (int i = 0; i < 2 * count; ++i)
    std::ranges::copy(lines[i].lanes, pairs[i / 2].values.begin() + (i % 2 == 0 ? 0 : line_lanes));
}

void filter(pair_ring ring, const pair_window* windows, int count, pixel_line* lines,
            std::int64_t step) {
  for (const pair_window* window = windows; window != windows + count; ++window, lines += step) {
    std::array<std::int32_t, line_lanes> sums{};
    for (int tap = 0; tap < 2 * window->count; ++tap) {
      const pair_weights& parts = window->weights[tap / 2];
      const int weight = parts.high[tap % 2] * (1 << low_weight_bits) + parts.low[tap % 2];
      const line_pair& pair = ring.slots[(window->first + tap / 2 - ring.origin) & ring.mask];
      for (int lane = 0; lane < line_lanes; ++lane)
        sums[lane] += weight * pair.values[tap % 2 * line_lanes + lane];
    }
    for (int lane = 0; lane < line_lanes; ++lane)
      lines->lanes[lane] = limited((sums[lane] + half_a_level) >> WEIGHT_BITS);
  }
}

void convert(const kernels::colour_matrix& matrix, const line_steps* yuv, pixel_line* colours) {
  for (int line = 0; line < 3 * transposed_bytes; ++line) {
    const int c = line / transposed_bytes;
    const int i = line % transposed_bytes;
    const auto [of_u, of_v] = std::bit_cast<std::array<std::int16_t, 2>>(matrix.chroma[c]);
    for (int lane = 0; lane < line_lanes; ++lane) {
      const int sum = static_cast<int>(matrix.luma) * yuv[0][i].lanes[lane] +
                      of_u * yuv[1][i / 2].lanes[lane] + of_v * yuv[2][i / 2].lanes[lane];
      colours[line].lanes[lane] = limited((sum + matrix.offset[c]) >> COLOUR_BITS);
    }
  }
}

#else

// A vector is a line or half of one. Nothing below moves data between its 16-byte blocks.
using byte_tag = hn::CappedTag<std::uint8_t, line_lanes>;
constexpr byte_tag bytes;
constexpr hn::Repartition<std::int16_t, byte_tag> halves;
constexpr hn::Repartition<std::uint16_t, byte_tag> unsigned_halves;
constexpr hn::Repartition<std::int32_t, byte_tag> words;
constexpr int vector_lanes = hn::MaxLanes(bytes);
using half_vector = hn::Vec<decltype(halves)>;
using word_vector = hn::Vec<decltype(words)>;

#define EACH_PART _Pragma("GCC unroll 4") for (int part = 0; part < 4; ++part)

template <class D>
HWY_INLINE hn::Vec<D> load_runs(D d, const std::uint8_t* const* runs, std::int64_t offset) {
  if constexpr (blocks_in<D> == 1) {
    return hn::LoadU(d, runs[0] + offset);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, hn::LoadU(half, runs[transposed_bytes] + offset),
                       hn::LoadU(half, runs[0] + offset));
  }
}

void transpose_runs(const lane_runs& runs, std::int64_t offset, int count, pixel_line* lines) {
  for (; count > 0; --count, offset += transposed_bytes, lines += transposed_bytes) {
    for (int lane = 0; lane < line_lanes; lane += vector_lanes) {
      hn::Vec<byte_tag> vectors[transposed_bytes];
#pragma GCC unroll 16
      for (int i = 0; i < transposed_bytes; ++i)
        vectors[i] = load_runs(bytes, &runs[lane + i], offset);
      transpose_squares(bytes, vectors);
#pragma GCC unroll 16
      for (int i = 0; i < transposed_bytes; ++i)
        hn::Store(vectors[i], bytes, &lines[i].lanes[lane]);
    }
  }
}

/// The parts are the even lanes of each block's first half and of its second, and then the odd
/// ones.
HWY_INLINE void widen(const pixel_line& first, const pixel_line& second, int lane,
                      half_vector (&parts)[4]) {
  const auto a = hn::BitCast(unsigned_halves, hn::Load(bytes, &first.lanes[lane]));
  const auto b = hn::BitCast(unsigned_halves, hn::Load(bytes, &second.lanes[lane]));
  const auto lower = hn::InterleaveLower(unsigned_halves, a, b);
  const auto upper = hn::InterleaveUpper(unsigned_halves, a, b);
  const auto low_byte = hn::Set(unsigned_halves, 0xff);
  parts[0] = hn::BitCast(halves, hn::And(lower, low_byte));
  parts[1] = hn::BitCast(halves, hn::And(upper, low_byte));
  parts[2] = hn::BitCast(halves, hn::ShiftRight<8>(lower));
  parts[3] = hn::BitCast(halves, hn::ShiftRight<8>(upper));
}

/// The way back, for sums that have `Bits` after the point.
template <int Bits>
HWY_INLINE void narrow(const word_vector (&sums)[4], pixel_line& line, int lane) {
  const auto levels = [](word_vector lower, word_vector upper) HWY_ATTR {
    const auto both =
        hn::ReorderDemote2To(halves, hn::ShiftRight<Bits>(lower), hn::ShiftRight<Bits>(upper));
    return hn::Min(hn::Max(both, hn::Zero(halves)), hn::Set(halves, 255));
  };
  const auto all = hn::Or(levels(sums[0], sums[1]), hn::ShiftLeft<8>(levels(sums[2], sums[3])));
  hn::Store(hn::BitCast(bytes, all), bytes, &line.lanes[lane]);
}

/// Each lane's two values times the two halves of `weights`, added.
HWY_INLINE word_vector dot(half_vector values, std::uint32_t weights) {
  const auto repeated = hn::BitCast(halves, hn::Set(words, static_cast<std::int32_t>(weights)));
  word_vector rest = hn::Zero(words);
  const auto some = hn::ReorderWidenMulAccumulate(words, values, repeated, hn::Zero(words), rest);
  return hn::RearrangeToOddPlusEven(some, rest);
}

void pair_up(line_steps lines, int count, line_pair* pairs) {
  for (std::int64_t i = 0; i < count; ++i) {
    for (int lane = 0; lane < line_lanes; lane += vector_lanes) {
      half_vector parts[4];
      widen(lines[2 * i], lines[2 * i + 1], lane, parts);
      EACH_PART hn::Store(parts[part], halves, &pairs[i].values[(part * line_lanes + lane) / 2]);
    }
  }
}

void filter(pair_ring ring, const pair_window* windows, int count, pixel_line* lines,
            std::int64_t step) {
  for (const pair_window* next = windows; next != windows + count; ++next, lines += step) {
    const pair_window window = *next;
    for (int lane = 0; lane < line_lanes; lane += vector_lanes) {
      word_vector low[4];
      word_vector high[4];
      EACH_PART {
        low[part] = hn::Set(words, half_a_level);
        high[part] = hn::Zero(words);
      }
      for (int i = 0; i < window.count; ++i) {
        const line_pair& pair = ring.slots[(window.first - ring.origin + i) & ring.mask];
        const auto low_weights = std::bit_cast<std::uint32_t>(window.weights[i].low);
        const auto high_weights = std::bit_cast<std::uint32_t>(window.weights[i].high);
        EACH_PART {
          const auto values = hn::Load(halves, &pair.values[(part * line_lanes + lane) / 2]);
          low[part] = hn::Add(low[part], dot(values, low_weights));
          high[part] = hn::Add(high[part], dot(values, high_weights));
        }
      }
      EACH_PART low[part] = hn::Add(low[part], hn::ShiftLeft<low_weight_bits>(high[part]));
      narrow<WEIGHT_BITS>(low, *lines, lane);
    }
  }
}

void convert(const kernels::colour_matrix& matrix, const line_steps* yuv, pixel_line* colours) {
  for (std::int64_t i = 0; i < transposed_bytes; i += 2) {
    for (int lane = 0; lane < line_lanes; lane += vector_lanes) {
      half_vector luma[4];
      half_vector chroma[4];
      widen(yuv[0][i], yuv[0][i + 1], lane, luma);
      widen(yuv[1][i / 2], yuv[2][i / 2], lane, chroma);
      for (std::int64_t c = 0; c < 3; ++c) {
        word_vector left[4];
        word_vector right[4];
        EACH_PART {
          const auto tint =
              hn::Add(dot(chroma[part], matrix.chroma[c]), hn::Set(words, matrix.offset[c]));
          left[part] = hn::Add(tint, dot(luma[part], matrix.luma));
          right[part] = hn::Add(tint, dot(luma[part], matrix.luma << 16));
        }
        narrow<COLOUR_BITS>(left, colours[c * transposed_bytes + i], lane);
        narrow<COLOUR_BITS>(right, colours[c * transposed_bytes + i + 1], lane);
      }
    }
  }
}

#undef EACH_PART

#endif

const line_kernels* target_line_kernels() {
  static constexpr line_kernels all{transpose_runs, pair_up, filter, convert};
  return &all;
}

}  // namespace
}  // namespace restride::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::detail::cpu {

HWY_EXPORT(target_line_kernels);

const line_kernels& best_line_kernels() {
  return *HWY_DYNAMIC_DISPATCH(target_line_kernels)();
}

}  // namespace restride::detail::cpu
#endif
