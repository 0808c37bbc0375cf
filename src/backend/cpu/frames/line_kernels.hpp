#pragma once

// The vector loops of resizing. Both filters run across lines, so that every lane has the same
// weights: a line is one column of 32 rows in the first pass, and 32 columns of one row in the
// second.

#include <array>
#include <cstdint>

#include "kernels/frames/frame_types.hpp"

namespace restride::detail::cpu {

inline constexpr int line_lanes = 32;
inline constexpr int transposed_bytes = 16;  ///< What one transposition takes of each lane's run.
inline constexpr std::int32_t whole_level = 1 << WEIGHT_BITS;

struct alignas(line_lanes) pixel_line {
  std::array<std::uint8_t, line_lanes> lanes;
};

/// Two neighbouring lines, widened and interleaved for multiplying. The lanes' order is the
/// kernels'.
struct alignas(64) line_pair {
  std::array<std::int16_t, 2 * line_lanes> values;
};

/// The weights of a pair's two lines. Each has too many bits to multiply at once, and so is
/// `(coarse << shift) + fine`.
struct pair_weights {
  std::array<std::int16_t, 2> coarse;
  std::array<std::int16_t, 2> fine;
};

/// The pairs that make one resized pixel. The fine weights add from `least` to `least + doubt`,
/// which seldom changes a level, so they are used only in the lines where it might.
struct pair_window {
  std::int32_t first;
  std::int32_t count;
  const pair_weights* weights;
  std::int32_t shift;
  std::int32_t least;
  std::int32_t doubt;
};

/// The latest pairs of a few channels. Those of number `i` are together in one slot.
struct pair_ring {
  line_pair* slots;
  std::int32_t channels;
  std::int32_t origin;  ///< The number of the first pair.
  std::int32_t size;    ///< In slots.

  [[nodiscard]] line_pair* slot(std::int32_t i) const {
    return slots + std::int64_t{(i - origin) & (size - 1)} * channels;
  }
};

/// Lines that lie `step` apart.
struct line_steps {
  const pixel_line* first;
  std::int64_t step;

  [[nodiscard]] const pixel_line& operator[](std::int64_t index) const {
    return first[index * step];
  }
};

using lane_runs = std::array<const std::uint8_t*, line_lanes>;

struct line_kernels {
  /// Line `i` gets byte `offset + i` of each run, for `count` times `transposed_bytes` lines.
  void (*transpose)(const lane_runs& runs, std::int64_t offset, int count, pixel_line* lines);
  /// Fills `count` slots from `slot` on. `lines` has an entry for each channel.
  void (*pair_up)(const line_steps* lines, int channels, int count, line_pair* slot);
  /// Makes a line for each window and channel, at these steps.
  void (*filter)(const pair_ring& ring, const pair_window* windows, int count, pixel_line* lines,
                 std::int64_t window_step, std::int64_t channel_step);
  /// Makes `transposed_bytes` lines of red, and as many of green and of blue. Chroma has half as
  /// many.
  void (*convert)(const kernels::colour_matrix& matrix, const line_steps* yuv, pixel_line* colours);
};

[[nodiscard]] const line_kernels& best_line_kernels();

}  // namespace restride::detail::cpu
