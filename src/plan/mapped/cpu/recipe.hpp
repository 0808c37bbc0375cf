#pragma once

// A recipe makes many cells alike out of some inputs, one segment of all the cells at a time. Where
// short segments crowd together, patches make them instead: 16 bytes each, shuffled out of a few
// 16-byte windows. Unlike those of a `shuffle_table`, the windows may lie in different arrays with
// different strides, and never reach past the bytes that the cells need.

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "plan/copy/cpu/shuffle_table.hpp"

namespace restride::detail::cpu {

/// Bytes of a cell that are consecutive in one input and in the result.
struct segment {
  std::int64_t input;
  std::int64_t from;
  std::int64_t to;
  std::int64_t bytes;
};

/// Adds `next`, as more of the last segment if it goes on from there.
void append(std::vector<segment>& segments, const segment& next);

struct patch_window : shuffle_window {
  std::int64_t input;
};

/// It may spoil other bytes of its period, but only those of long segments, or of none.
struct patch {
  std::int64_t to;
  std::int64_t window_count = 0;
  bool has_one_stride = true;  ///< Among the inputs of its windows.
};

struct recipe {
  std::vector<segment> segments;
  /// The patches make the segments that are shorter than a window, of this many packed cells.
  std::int64_t period = 0;
  std::vector<patch> patches{};
  std::vector<patch_window> windows{};   ///< Those of each patch in turn.
  std::vector<segment> long_segments{};  ///< What the patches leave.

  [[nodiscard]] bool is_one_segment_of(std::int64_t bytes) const {
    return segments.size() == 1 && segments[0].bytes == bytes;
  }

  [[nodiscard]] auto owners() const { return std::tie(segments, patches, windows, long_segments); }
};

struct recipe_input {
  std::int64_t stride;  ///< From cell to cell.
  byte_range readable;  ///< Of each cell.
};

/// Adds patches, if they would be faster. The segments are in the order of the result.
void add_patches(recipe& cells, std::span<const recipe_input> inputs, std::int64_t cell_bytes);

}  // namespace restride::detail::cpu
