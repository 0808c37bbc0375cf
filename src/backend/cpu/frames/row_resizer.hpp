#pragma once

// Resizing whose columns have few taps needs no transposing. Each row of the source is converted,
// has its taps picked out and weighed, and is then weighed with its neighbours. A step that would
// change nothing is left out.

#include <cstdint>
#include <tuple>
#include <vector>

#include "backend/cpu/frames/level_writer.hpp"

namespace restride::detail::cpu {

[[nodiscard]] bool suits_row_resizer(const resize_problem& problem, const kernels::frame_job& job);

struct alignas(widest_vector_bytes) weight_vector {
  std::array<std::int16_t, widest_vector_bytes / 2> lanes;
};

struct row_tables {
  row_tables(const resize_problem& problem, const kernels::frame_job& job);

  /// Each resized pixel's first tap, and then `most_taps` weights for each.
  struct axis_taps {
    explicit axis_taps(const kernels::axis_rule& rule);

    std::vector<std::int32_t> first;
    std::vector<std::int32_t> weights;

    [[nodiscard]] auto owners() const { return std::tie(first, weights); }
  };

  axis_taps rows;
  index_range source_columns;
  bool is_planar;           ///< The order of the levels.
  std::int64_t pairs;       ///< Of a column's taps, or 0 for a single one.
  std::int64_t pair_pitch;  ///< From one pair's bytes and weights to the next's.
  /// Empty if the source has the levels already, from this offset of its row on.
  std::vector<byte_pick> picks;
  std::int64_t first_level = 0;
  bool has_fine = false;
  /// The coarse ones, and then any fine ones. They start at whole vectors.
  std::vector<weight_vector> weights;

  [[nodiscard]] auto owners() const { return std::tie(rows, picks, weights); }
};

/// The tile has whole rows, with no margins.
void resize_tile(const resize_problem& problem, const resize_job& job, const row_tables& tables,
                 const frame_tile& tile, const bindings& run, const level_writer& writer);

}  // namespace restride::detail::cpu
