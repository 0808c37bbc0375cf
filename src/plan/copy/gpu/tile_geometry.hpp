#pragma once

#include <cstdint>
#include <vector>

#include "plan/common/copy_problem.hpp"
#include "plan/common/traits.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {

/// A problem, with what every candidate tile needs to know of it worked out once.
struct tiling_problem {
  /// The addresses are those of the elements at index zero, and only their low bits count.
  tiling_problem(const copy_problem& whole, const device_traits& traits, std::int64_t source_start,
                 std::int64_t destination_start);

  const copy_problem& problem;
  device_traits device;
  std::int64_t source_size;
  std::int64_t destination_size;
  std::int64_t source_address;
  std::int64_t destination_address;
  /// The axes by the magnitude of their source stride, leaving out those where it is zero.
  std::vector<int> source_order;
  /// Whether the device and the alignment of the elements allow `tile_geometry::loads_directly`.
  bool may_load_directly;
};

/// Splits the unit of a move if that aligns it in the source, so that it can be loaded directly.
copy_problem suit_unit_to_source(copy_problem problem, const device_traits& traits,
                                 std::int64_t source_offset);

/// A tile's extent along each axis of the problem. At most two are neither 1 nor the whole axis.
using tile_extents = std::vector<std::int64_t>;

/// One side of a tile: runs of consecutive bytes, all of one length.
struct tile_side {
  int run_axes = 0;  ///< How many axes, innermost first in this side's order, make up a run.
  std::int64_t run_bytes = 0;
  std::int64_t runs = 1;
  double run_fill = 1;  ///< The mean length of a run, edges included, over `run_bytes`.
  /// Every run of every tile starts at `misalignment` past a multiple of `alignment`, which is a
  /// power of two up to 256. Only the lowest 7 bits of an address are known, so 256 is a guess.
  std::int64_t alignment = 0;
  std::int64_t misalignment = 0;
  std::int64_t slots_per_run = 0;
  std::int64_t slots = 0;  ///< What the threads take between them, repeated ones included.

  /// The mean bytes that are not a run's own, in the aligned blocks of this size that it touches.
  [[nodiscard]] double excess(std::int64_t block) const;
  [[nodiscard]] bool is_unaligned() const { return (alignment | misalignment) % 16 != 0; }
  /// Of each warp, for a destination. If it is unaligned, one only repeats a slot.
  [[nodiscard]] int storing_threads_per_warp() const { return is_unaligned() ? 31 : 32; }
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
  std::int64_t run_room = 0;      ///< A source run's, with what keeps the next out of its vectors.
  std::int64_t staged_bytes = 0;  ///< Before padding.
  std::int64_t elements = 1;
  std::int64_t tiles = 1;
  double fill = 1;  ///< The array's elements over those of all tiles.
  /// Where the destination's runs are unaligned, tiles may overlap by a sector along their last
  /// axis, so that each writes whole sectors.
  int overlap_axis = -1;
  std::int64_t overlap = 0;  ///< In indices, which count in the tile's extent.
  /// If one index is longer than a sector, it does not count, and only its first sector is read.
  /// That takes this many more source runs for each row.
  std::int64_t borrowed_runs = 0;
  /// Whether memory's own vectors go straight to shared memory, and keep their alignment there.
  bool loads_directly = false;

  [[nodiscard]] axis_cut cut(const copy_problem& problem, const tile_extents& extents,
                             int axis) const;
  [[nodiscard]] bool is_unaligned() const {
    return source.is_unaligned() || destination.is_unaligned();
  }
  [[nodiscard]] bool borrows_along(int axis) const {
    return axis == overlap_axis && borrowed_runs != 0;
  }
};

tile_geometry measure_tile(const tiling_problem& tiling, const tile_extents& extents);

/// Places directly loaded runs in shared memory, an axis at a time in the destination's order. Each
/// pitch keeps the alignment of the axis's stride.
class run_packer {
 public:
  explicit run_packer(std::int64_t run_room) : bytes_{run_room}, first_sector_bytes_{run_room} {}

  /// Returns the pitch.
  std::int64_t add(const copy_axis& axis, std::int64_t extent, bool borrows);
  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

 private:
  std::int64_t bytes_;
  std::int64_t first_sector_bytes_;  ///< Of the runs that a row's first sector needs.
};

}  // namespace restride::detail::gpu
