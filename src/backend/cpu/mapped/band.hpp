#pragma once

// Where each band of a `band_plan` lies, and what it reads.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backend/cpu/read_ahead.hpp"
#include "plan/mapped/cpu/cell_plan.hpp"

namespace restride::detail::cpu {

/// What one call supplies.
struct mapped_values {
  std::span<const address> operands;
  host_lists lists;
  const std::byte* constants;  ///< Whole elements.
  const coefficient* channels;
};

/// One run of a plan.
struct band_job : mapped_values {
  const band_plan& plan;
  const cell_plan& cell;

  [[nodiscard]] std::int64_t band_count() const {
    return plan.cell_count / plan.steps.extent * divide_up(plan.steps.extent, cell.band_steps);
  }
};

/// Cells of a band that are evenly spaced in the source.
struct stretch {
  std::int64_t first;  ///< In the band.
  std::int64_t count;
  std::int64_t source_index;  ///< On the steps; -1 for constants.
  std::int64_t step;          ///< 1, 0 or -1.
};

struct band {
  std::int64_t first_step = 0;
  std::int64_t count = 0;
  // These four are at index zero of the steps.
  std::vector<const std::byte*> sources;
  std::byte* destination = nullptr;
  std::int64_t channel = 0;
  std::int64_t constant = 0;
  host_lists lists;  ///< From the first step, if the steps have them.
  /// They may end early, where the rest of the band repeats them. None if all is constant.
  std::vector<stretch> stretches;
};

void locate(const band_job& job, std::int64_t number, band& found);

/// Lists the lines of a band's source that are worth prefetching, and counts their turns.
std::int64_t list_source_lines(const band_job& job, const band& of,
                               std::vector<line_bundle>& bundles);

}  // namespace restride::detail::cpu
