#pragma once

// Quantises tiles, or does the inverse, on one thread. A tile of whole blocks is measured, and then
// converted from the cache while the next one is prefetched.

#include <atomic>
#include <map>
#include <span>
#include <utility>

#include "backend/cpu/quantize/block_kernels.hpp"
#include "backend/cpu/quantize/pair_kernels.hpp"
#include "backend/cpu/quantize/row_kernels.hpp"
#include "backend/cpu/tiled_copy.hpp"
#include "plan/quantize/tiling.hpp"

namespace restride::detail::cpu {

/// By a tile's rows and columns.
using tile_copies = std::map<std::pair<std::int64_t, std::int64_t>, tiled_copy>;

struct scaling_plan {
  quantize_problem problem;
  tiling tiles;
  /// float64 is float32 in a tile.
  dtype from;
  dtype to;
  quantize_kernels kernels;
  factor_kernel make_factors;
  pair_kernel scale_pairs;  ///< Null unless the narrow side has four bits.
  /// Where rows are not contiguous, these go between the array and a dense tile.
  tile_copies loads{};
  tile_copies stores{};
  bool streams = false;
  /// With four bits, rows that are too short for a call each are made one run, in dense tiles.
  bool joins_rows = false;

  [[nodiscard]] std::int64_t source_bytes(std::int64_t columns) const {
    return columns * from.size() >> problem.source_shift(tiles.axes[0]);
  }
  [[nodiscard]] std::int64_t result_bytes(std::int64_t columns) const {
    return columns * to.size() >> problem.destination_shift(tiles.axes[0]);
  }
  /// Of a tile of results. A power of two would put a column in one set of the cache.
  [[nodiscard]] std::int64_t result_pitch() const {
    const std::int64_t bytes = result_bytes(tiles.columns());
    return bytes % (2 * line_bytes) == 0 && !joins_rows ? bytes + line_bytes : bytes;
  }
};

struct scaling_job {
  const scaling_plan& plan;
  const std::byte* source;
  std::byte* destination;
  std::byte* scales;
  const std::byte* zeros;
  block_numbers numbers;
  /// For blocks that no tile holds. A first pass only raises them.
  std::span<std::atomic<std::uint32_t>> maxima{};
  bool only_measures = false;
};

void scale_tiles(const scaling_job& job, std::int64_t begin, std::int64_t end);

}  // namespace restride::detail::cpu
