#pragma once

// The axes of a plan whose source runs along the rows, and whose destination along the steps.

#include <cstdint>

#include "plan/copy/cpu/cpu_plan.hpp"

namespace restride::detail::cpu {

/// Takes the steps and the rows out of `plan.outer`, which holds all axes but the cell's. The steps
/// get at least the first `first_step_axes`.
void deal_matrix_axes(cpu_plan& plan, std::int64_t first_step_axes);

/// How far a tile reads on through the source, with no more than small gaps.
struct source_reach {
  enum class limit : std::uint8_t { layout, steps, rows };

  std::int64_t bytes = 0;
  limit limited_by = limit::layout;  ///< What the tile needs more of to reach further.
  /// The steps come in groups of this many that the run passes through together.
  std::int64_t step_group = 1;
};

source_reach reach_of(const cpu_plan& plan, std::int64_t steps, std::int64_t rows);

}  // namespace restride::detail::cpu
