// Highway includes this file once for each target.

#include "backend/cpu/frames/line_kernels.hpp"

#include <algorithm>
#include <bit>

#include "backend/cpu/kernels.hpp"
#include "backend/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/frames/line_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backend/cpu/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::detail::cpu::HWY_NAMESPACE {
namespace {

constexpr std::int32_t half_a_level = whole_level / 2;

#if HWY_TARGET == HWY_SCALAR

std::uint8_t limited(std::int32_t level) {
  return static_cast<std::uint8_t>(std::clamp(level, 0, 255));
}

void transpose_runs(const lane_runs& runs, std::int64_t offset, int count, pixel_line* lines) {
  for (int i = 0; i < count * transposed_bytes; ++i) {
    for (int lane = 0; lane < line_lanes; ++lane) lines[i].lanes[lane] = runs[lane][offset + i];
  }
}

void pair_lines(const pixel_line& first, const pixel_line& second, line_pair& pair) {
  std::ranges::copy(second.lanes, std::ranges::copy(first.lanes, pair.values.begin()).out);
}

template <int Channels>
void filter_window(const pair_ring& ring, const pair_window& window, pixel_line* lines,
                   std::int64_t step) {
  for (int c = 0; c < Channels; ++c) {
    std::array<std::int32_t, line_lanes> sums{};
    for (int tap = 0; tap < 2 * window.count; ++tap) {
      const pair_weights& parts = window.weights[tap / 2];
      const int weight = parts.coarse[tap % 2] * (1 << window.shift) + parts.fine[tap % 2];
      const line_pair& pair = ring.slot(window.first + tap / 2)[c];
      for (int lane = 0; lane < line_lanes; ++lane)
        sums[lane] += weight * pair.values[tap % 2 * line_lanes + lane];
    }
    for (int lane = 0; lane < line_lanes; ++lane)
      lines[c * step].lanes[lane] = limited((sums[lane] + half_a_level) >> WEIGHT_BITS);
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
// In Highway's own type, GCC carries each sum round a loop twice, and runs out of registers.
using word_vector = std::int32_t __attribute__((vector_size(vector_lanes)));

#define EACH_CHANNEL _Pragma("GCC unroll 4") for (int c = 0; c < Channels; ++c)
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

HWY_INLINE auto as_highway(word_vector sums) {
  return __builtin_bit_cast(hn::Vec<decltype(words)>, sums);
}

HWY_INLINE word_vector as_words(hn::Vec<decltype(words)> sums) {
  return __builtin_bit_cast(word_vector, sums);
}

/// The way back, for sums that have `Bits` after the point.
template <int Bits>
HWY_INLINE void narrow(const word_vector (&sums)[4], pixel_line& line, int lane) {
  const auto levels = [](word_vector lower, word_vector upper) HWY_ATTR {
    const auto both =
        hn::ReorderDemote2To(halves, as_highway(lower >> Bits), as_highway(upper >> Bits));
    return hn::Min(hn::Max(both, hn::Zero(halves)), hn::Set(halves, 255));
  };
  const auto all = hn::Or(levels(sums[0], sums[1]), hn::ShiftLeft<8>(levels(sums[2], sums[3])));
  hn::Store(hn::BitCast(bytes, all), bytes, &line.lanes[lane]);
}

/// Each lane's two values times the two halves of `weights`, added.
HWY_INLINE word_vector dot(half_vector values, std::uint32_t weights) {
  const auto repeated = hn::BitCast(halves, hn::Set(words, static_cast<std::int32_t>(weights)));
  auto rest = hn::Zero(words);
  const auto some = hn::ReorderWidenMulAccumulate(words, values, repeated, hn::Zero(words), rest);
  return as_words(hn::RearrangeToOddPlusEven(some, rest));
}

HWY_INLINE void pair_lines(const pixel_line& first, const pixel_line& second, line_pair& pair) {
  for (int lane = 0; lane < line_lanes; lane += vector_lanes) {
    half_vector parts[4];
    widen(first, second, lane, parts);
    EACH_PART hn::Store(parts[part], halves, &pair.values[(part * line_lanes + lane) / 2]);
  }
}

/// Adds a window's pairs, times their coarse or their fine weights, for `Channels` neighbours.
template <auto Part, int Channels>
HWY_INLINE void add_pairs(const pair_ring& ring, const pair_window& window, int channel, int lane,
                          word_vector (*sums)[4]) {
  const line_pair* const end = ring.slots + std::int64_t{ring.size} * ring.channels + channel;
  const line_pair* slot = ring.slot(window.first) + channel;
  const pair_weights* next = window.weights;
  do {
    const auto weights = std::bit_cast<std::uint32_t>(next->*Part);
    EACH_CHANNEL {
      EACH_PART {
        const half_vector pair = hn::Load(halves, &slot[c].values[(part * line_lanes + lane) / 2]);
        sums[c][part] += dot(pair, weights);
      }
    }
    slot += ring.channels;
    slot = slot == end ? ring.slots + channel : slot;
  } while (++next != window.weights + window.count);
}

HWY_INLINE bool could_change_level(const word_vector (&sums)[4], std::int32_t doubt) {
  word_vector changes{};
  EACH_PART changes |= sums[part] ^ (sums[part] + doubt);
  return !hn::AllTrue(words, hn::Eq(as_highway(changes >> WEIGHT_BITS), hn::Zero(words)));
}

template <int Channels>
HWY_INLINE void filter_window(const pair_ring& ring, const pair_window& window, pixel_line* lines,
                              std::int64_t step) {
  constexpr int fewest_pairs_to_test = 8;  // With fewer, mispredictions cost more than is saved.
  const bool is_tested = window.count >= fewest_pairs_to_test;
  for (int lane = 0; lane < line_lanes; lane += vector_lanes) {
    word_vector sums[Channels][4]{};
    add_pairs<&pair_weights::coarse, Channels>(ring, window, 0, lane, sums);
    const std::int32_t start = half_a_level + (is_tested ? window.least : 0);
    EACH_CHANNEL EACH_PART sums[c][part] =
        as_words(hn::ShiftLeftSame(as_highway(sums[c][part]), window.shift)) + start;
    if (!is_tested && window.doubt != 0)
      add_pairs<&pair_weights::fine, Channels>(ring, window, 0, lane, sums);
    EACH_CHANNEL {
      if (is_tested && could_change_level(sums[c], window.doubt)) {
        EACH_PART sums[c][part] -= window.least;
        add_pairs<&pair_weights::fine, 1>(ring, window, c, lane, &sums[c]);
      }
      narrow<WEIGHT_BITS>(sums[c], lines[c * step], lane);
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
          const word_vector tint = dot(chroma[part], matrix.chroma[c]) + matrix.offset[c];
          left[part] = tint + dot(luma[part], matrix.luma);
          right[part] = tint + dot(luma[part], matrix.luma << 16);
        }
        narrow<COLOUR_BITS>(left, colours[c * transposed_bytes + i], lane);
        narrow<COLOUR_BITS>(right, colours[c * transposed_bytes + i + 1], lane);
      }
    }
  }
}

#undef EACH_CHANNEL
#undef EACH_PART

#endif

void pair_up(const line_steps* lines, int channels, int count, line_pair* slot) {
  for (int c = 0; c < channels; ++c) {
    const line_steps own = lines[c];
    for (std::int64_t i = 0; i < count; ++i)
      pair_lines(own[2 * i], own[2 * i + 1], slot[i * channels + c]);
  }
}

/// Three channels share each weight, and fill the registers.
void filter(const pair_ring& ring, const pair_window* windows, int count, pixel_line* lines,
            std::int64_t window_step, std::int64_t channel_step) {
  pair_ring rest = ring;
  int c = 0;
  if (ring.channels >= 3) {
    for (int i = 0; i < count; ++i)
      filter_window<3>(rest, pair_window{windows[i]}, lines + i * window_step, channel_step);
    c = 3;
  }
  for (; c < ring.channels; ++c) {
    rest.slots = ring.slots + c;
    for (int i = 0; i < count; ++i)
      filter_window<1>(rest, pair_window{windows[i]}, lines + i * window_step + c * channel_step,
                       0);
  }
}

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
