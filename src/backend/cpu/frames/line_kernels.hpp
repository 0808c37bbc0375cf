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
inline constexpr int low_weight_bits = 11;

struct alignas(line_lanes) pixel_line {
  std::array<std::uint8_t, line_lanes> lanes;
};

/// Two neighbouring lines, widened and interleaved for multiplying. The lanes' order is the
/// kernels'.
struct alignas(64) line_pair {
  std::array<std::int16_t, 2 * line_lanes> values;
};

/// The weights of a pair's two lines, each cut in two so that the products are exact.
struct pair_weights {
  std::array<std::int16_t, 2> low;
  std::array<std::int16_t, 2> high;
};

/// The pairs that make one resized pixel.
struct pair_window {
  std::int32_t first;
  std::int32_t count;
  const pair_weights* weights;
};

/// The latest pairs. Pair `i` is in `slots[(i - origin) & mask]`.
struct pair_ring {
  line_pair* slots;
  std::int32_t origin;
  std::int32_t mask;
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
  void (*pair_up)(line_steps lines, int count, line_pair* pairs);
  /// Makes a line for each window, `step` lines apart.
  void (*filter)(pair_ring ring, const pair_window* windows, int count, pixel_line* lines,
                 std::int64_t step);
  /// Makes `transposed_bytes` lines of red, and as many of green and of blue. Chroma has half as
  /// many.
  void (*convert)(const kernels::colour_matrix& matrix, const line_steps* yuv, pixel_line* colours);
};

[[nodiscard]] const line_kernels& best_line_kernels();

}  // namespace restride::detail::cpu
