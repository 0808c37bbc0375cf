#pragma once

// How the CPU makes a mapped copy in the order of its destination.
//
// The innermost axes, with whatever rules they have, make a `cell` of a few kilobytes at most. Each
// cell is made in the same way, by recipes (cell_plan.hpp). Cells follow each other along the
// `steps`, and a band is a range of steps that fits the level-1 cache. While the next band's source
// is prefetched, a band is gathered, cast, given its constants, and written out once.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "plan/copy/cpu/cpu_plan.hpp"
#include "plan/mapped/mapped_copy.hpp"

namespace restride::detail::cpu {

inline constexpr std::int64_t largest_cell_bytes = 4096;

[[nodiscard]] inline std::int64_t wider_size(const element_operation& operation) {
  return std::max<std::int64_t>(operation.source.size(), operation.destination.size());
}

// These two count entries of `mapped_copy::channels`.
[[nodiscard]] std::int64_t entries_per_channel(const mapped_copy& copy);
[[nodiscard]] std::int64_t channel_stride(const mapped_copy& copy, int axis);

struct band_axis : mapped_axis {
  std::vector<std::int64_t> source_strides{};  ///< For each source.
  std::int64_t channel_stride = 0;
  std::int64_t constant_stride = 0;  ///< Bytes, in a table with a whole element for each constant.

  [[nodiscard]] auto owners() const { return std::tie(source_strides); }
};

/// Where one index of an axis leads.
struct axis_indices {
  std::int64_t source;  ///< -1 for the constant.
  std::int64_t destination;
};

/// One run's lists. Each is null if that side has none.
struct host_lists {
  const std::int64_t* source = nullptr;
  const std::int64_t* destination = nullptr;
};

/// For an axis that is not joined.
[[nodiscard]] inline axis_indices follow(const mapped_axis& axis, std::int64_t index,
                                         host_lists lists) {
  if (has_margins(axis.source_rule)) return {run_from(axis, index).source_index, index};
  return {axis.gathers() ? lists.source[index] : index,
          axis.scatters() ? lists.destination[index] : index};
}

struct band_plan {
  element_operation operation;
  std::vector<mapped_source> sources;  ///< Their strides are in the axes.
  mapped_operand destination;
  std::int64_t first_channel = 0;
  std::int64_t first_constant = 0;
  bool has_constants = false;

  std::vector<band_axis> cell;
  band_axis steps;
  /// The first `sharing_axes` lie between the steps in the source. They are walked before the next
  /// range of steps, while their lines are in the cache.
  std::vector<band_axis> outer;
  std::int64_t sharing_axes = 0;

  std::int64_t cell_elements = 1;
  std::int64_t cell_count = 1;
  bool streams = false;
  bool prefetches = false;

  [[nodiscard]] std::int64_t cell_source_bytes() const {
    return cell_elements * operation.source.size();
  }
  [[nodiscard]] std::int64_t cell_destination_bytes() const {
    return cell_elements * operation.destination.size();
  }
  [[nodiscard]] bool has_list_in_cell() const {
    return std::ranges::any_of(cell, &band_axis::has_list);
  }

  [[nodiscard]] auto owners() const { return std::tie(sources, cell, steps, outer); }
};

/// For one of `cut_into_parts`.
band_plan plan_bands(const mapped_copy& part, const cpu_traits& traits);

}  // namespace restride::detail::cpu
