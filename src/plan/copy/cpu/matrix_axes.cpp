#include "plan/copy/cpu/matrix_axes.hpp"

#include <algorithm>
#include <vector>
#include "plan/profile/cpu.hpp"

namespace restride::detail::cpu {
namespace {

using namespace tuning::matrix_axes;

/// Whether `axis` carries on a run of `bytes`, perhaps after a gap that is cheaper read than
/// skipped.
bool carries_on(const copy_axis& axis, std::int64_t bytes) {
  return axis.source_stride != 0 && source_distance(axis) - bytes <= line_bytes;
}

/// Whether the steps need another axis more than the rows, which reach `reach` bytes of the source.
bool steps_choose_first(std::int64_t row_bytes, std::int64_t gathered_row_bytes,
                        std::int64_t reach) {
  if (2 * reach < window_bytes) return row_bytes < tiny_row_bytes;
  if (reach < line_bytes) return row_bytes < line_bytes;
  return row_bytes < short_row_bytes || gathered_row_bytes <= reach;
}

/// Moves `axis` to the rows, running forwards in the source.
void add_row_axis(cpu_plan& plan, copy_axis axis) {
  if (axis.source_stride < 0) {
    plan.origin = plan.origin + along(axis, axis.extent - 1);
    axis = {axis.extent, -axis.source_stride, -axis.destination_stride, -axis.channel_stride};
  }
  plan.rows.push_back(axis);
}

}  // namespace

source_reach reach_of(const cpu_plan& plan, std::int64_t steps, std::int64_t rows) {
  using limit = source_reach::limit;
  struct tile_axis {
    copy_axis axis;
    limit list;
    std::int64_t period;
    std::int64_t extent;  ///< In the tile.
  };
  std::vector<tile_axis> axes;
  axes.reserve(plan.steps.size() + plan.rows.size() + plan.outer.size());
  const auto add = [&](const std::vector<copy_axis>& list, limit kind, std::int64_t count) {
    std::int64_t period = 1;
    for (const copy_axis& axis : list) {
      axes.push_back(
          {axis, kind, period, std::clamp<std::int64_t>(count / period, 1, axis.extent)});
      period *= axis.extent;
    }
  };
  add(plan.steps, limit::steps, steps);
  add(plan.rows, limit::rows, rows);
  add(plan.outer, limit::layout, 1);
  std::ranges::sort(axes, nearer_in_source, &tile_axis::axis);

  source_reach reach{count_of(plan.cell) * plan.operation.source.size()};
  for (const auto& [axis, list, period, extent] : axes) {
    if (!carries_on(axis, reach.bytes)) break;
    reach.bytes += (extent - 1) * source_distance(axis);
    if (list == limit::steps && extent > 1) {
      reach.step_group =
          std::max(reach.step_group, extent < axis.extent ? period : period * extent);
    }
    if (extent < axis.extent) {
      reach.limited_by = list;
      break;
    }
  }
  return reach;
}

// Steps follow the destination and rows follow the source, each for as long as it goes on.
void deal_matrix_axes(cpu_plan& plan, std::int64_t first_step_axes) {
  std::vector<copy_axis>& axes = plan.outer;
  const auto take = [&](std::vector<copy_axis>::iterator axis) {
    const copy_axis taken = *axis;
    axes.erase(axis);
    return taken;
  };
  const std::int64_t cell = count_of(plan.cell) * plan.operation.source.size();
  while (std::ssize(plan.steps) < first_step_axes) plan.steps.push_back(take(axes.begin()));
  if (!axes.empty()) add_row_axis(plan, take(std::ranges::min_element(axes, nearer_in_source)));
  while (!axes.empty()) {
    const std::int64_t steps = count_of(plan.steps);
    const std::int64_t rows = count_of(plan.rows);
    const std::int64_t reach = reach_of(plan, steps, rows).bytes;
    const std::int64_t step_end = plan.steps.back().extent * plan.steps.back().destination_stride;
    const auto next_step = std::ranges::find(axes, step_end, &copy_axis::destination_stride);
    const auto next_row = std::ranges::min_element(axes, nearer_in_source);
    const bool rows_go_on = source_distance(*next_row) == rows * cell ||
                            (carries_on(*next_row, reach) && reach < long_reach_bytes);
    if (next_step != axes.end() &&
        (!rows_go_on || steps_choose_first(step_end, steps * cell, reach))) {
      plan.steps.push_back(take(next_step));
    } else if (rows_go_on || steps * rows * cell < small_matrix_bytes) {
      add_row_axis(plan, take(next_row));
    } else {
      break;
    }
  }
}

}  // namespace restride::detail::cpu
