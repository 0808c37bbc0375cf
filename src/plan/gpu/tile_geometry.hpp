#pragma once

#include <cstdint>
#include <vector>

#include "plan/copy_problem.hpp"

namespace restride::detail::gpu {

/// A problem, with what every candidate tile needs to know of it worked out once.
struct tiling_problem {
  /// The addresses are those of the elements at index zero, and only their low bits count.
  tiling_problem(const copy_problem& whole, std::int64_t source_start,
                 std::int64_t destination_start);

  const copy_problem& problem;
  std::int64_t source_size;
  std::int64_t destination_size;
  std::int64_t source_address;
  std::int64_t destination_address;
  /// The axes by the magnitude of their source stride, leaving out those where it is zero.
  std::vector<int> source_order;
};

/// A tile's extent along each axis of the problem. At most two are neither 1 nor the whole axis.
using tile_extents = std::vector<std::int64_t>;

/// One side of a tile: runs of consecutive bytes, all of one length.
struct tile_side {
  int run_axes = 0;  ///< How many axes, innermost first in this side's order, make up a run.
  std::int64_t run_bytes = 0;
  std::int64_t runs = 1;
  double run_fill = 1;  ///< The mean length of a run, edges included, over `run_bytes`.
  /// Every run of every tile starts at `misalignment` past a multiple of `alignment`, which is a
  /// power of two up to 128.
  std::int64_t alignment = 0;
  std::int64_t misalignment = 0;
  std::int64_t slots_per_run = 0;
  std::int64_t slots = 0;  ///< What the threads take between them, repeated ones included.

  /// The mean bytes of the aligned blocks of this size that one run touches.
  [[nodiscard]] double bytes_touched(std::int64_t block) const;
  [[nodiscard]] bool is_unaligned() const { return (alignment | misalignment) % 16 != 0; }
};

/// How one axis is covered with tiles.
struct axis_cut {
  std::int64_t step = 1;  ///< From one tile to the next; less than its extent if they overlap.
  std::int64_t tiles = 1;
  std::int64_t last_extent = 1;
  double fill = 1;  ///< The axis's extent over the sum of its tiles' full ones.
};

struct tile_geometry {
  tile_side source;  ///< Its runs may have small gaps, such as a dropped alpha channel.
  tile_side destination;
  std::int64_t elements = 1;
  std::int64_t tiles = 1;
  double fill = 1;  ///< The array's elements over those of all tiles.
  /// Where the destination's runs are unaligned, tiles may overlap by a sector along their last
  /// axis, so that each writes whole sectors.
  int overlap_axis = -1;
  std::int64_t overlap = 0;

  [[nodiscard]] axis_cut cut(const copy_problem& problem, const tile_extents& extents,
                             int axis) const;
};

tile_geometry measure_tile(const tiling_problem& tiling, const tile_extents& extents);

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace restride::detail::gpu
