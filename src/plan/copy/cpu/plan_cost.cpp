#include "plan/copy/cpu/plan_cost.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <span>
#include <vector>
#include "plan/profile/cpu.hpp"

namespace restride::detail::cpu {
namespace {

using namespace tuning::plan_cost;

/// Of the first `count` places of `axes`, the most that are on one side in the same line of a page.
std::int64_t most_in_one_set(std::span<const copy_axis> axes, std::int64_t count,
                             std::int64_t place::* side) {
  constexpr std::uint64_t sets = 4096 / line_bytes;
  std::vector<place> places(std::min(count, count_of(axes)));
  list_places(axes, 0, places);
  std::array<std::int64_t, sets> in_set{};
  for (const place& at : places) ++in_set[static_cast<std::uint64_t>(at.*side) / line_bytes % sets];
  return std::ranges::max(in_set);
}

std::int64_t row_bytes_of(const cpu_plan& plan) {
  return plan.step_count * plan.cell_destination_bytes();
}

/// How many rows are written to consecutive bytes, one after the other.
std::int64_t rows_in_run(const cpu_plan& plan) {
  const bool joins = !plan.rows.empty() && plan.rows[0].destination_stride == row_bytes_of(plan);
  return joins ? plan.rows[0].extent : 1;
}

/// Whether the rows, even with those that follow them, leave most of their lines unfinished.
bool is_ragged(const cpu_plan& plan) {
  const auto next =
      std::ranges::find(plan.rows, row_bytes_of(plan), &copy_axis::destination_stride);
  return row_bytes_of(plan) * (next == plan.rows.end() ? 1 : next->extent) < 2 * line_bytes;
}

/// Each vector of a period makes a pass of its own over the steps, whose lines must last till then.
bool steps_crowd_the_cache(const cpu_plan& plan) {
  if (source_distance(plan.steps[0]) <= near_stride) return false;
  const std::int64_t lines = most_in_one_set(plan.steps, plan.piece_steps, &place::source);
  return lines * std::ssize(plan.cell_ranges) > 2 * most_lines_in_set;
}

}  // namespace

double cost_of_matrix(const cpu_plan& plan) {
  const std::int64_t cell = plan.cell_source_bytes();
  const auto once_in = [&](std::int64_t cells, double cost) {
    return cost * window_bytes / real(cells * cell);
  };
  const double run_cost = is_ragged(plan) ? ragged_run_cost : streamed_run_cost;
  const double common = once_in(plan.step_count * rows_in_run(plan), run_cost) +
                        once_in(plan.row_count, listed_step_cost);
  if (plan.gather == gather_kind::runs) {
    return common + once_in(1, gathered_cell_cost) + once_in(plan.step_count, gathered_row_cost);
  }
  const std::int64_t side = window_bytes / lane_bytes(cell);
  const auto waste = [&](std::int64_t count) { return real(round_up(count, side)) / real(count); };
  return common + transposed_window_cost * waste(plan.step_count) * waste(plan.segment_rows) +
         once_in(plan.step_count * plan.segment_rows, segment_cost);
}

double cost_of_shuffling(const cpu_plan& plan, std::int64_t side) {
  // A plan that is not worth prefetching leaves lines before it has used them up.
  if (!plan.prefetches) return std::numeric_limits<double>::infinity();
  if (plan.gather != gather_kind::shuffle) return window_bytes;
  const std::int64_t windows = plan.shuffle.windows_per_vector;
  double cost = real(windows) * (windows > few_windows ? many_windows_factor : 1);
  cost *= 1 + set_up_periods * real(plan.shuffle.steps) / real(plan.step_count);
  if (plan.cell_source_bytes() >= window_bytes && !plan.gathers_cast()) {
    if (windows * plan.operation.source.size() >= window_bytes) cost *= one_element_windows_factor;
    if (steps_crowd_the_cache(plan)) cost *= crowded_factor;
  }
  const std::int64_t streams = std::max(side, std::ssize(plan.cell_ranges));
  return cost * std::max(real(streams) / free_streams, 1.0);
}

bool writes_short_runs(const cpu_plan& plan) {
  return row_bytes_of(plan) * rows_in_run(plan) < short_run_bytes;
}

bool can_stream_from_registers(const cpu_plan& plan) {
  const std::int64_t size = plan.cell_source_bytes();
  if (plan.gather != gather_kind::transpose || !plan.operation.is_move() ||
      plan.cell_elements > 1 || size == window_bytes || plan.segment_rows * size < window_bytes) {
    return false;
  }
  // The source lines that make one destination line must stay in the level-1 cache together. And
  // memory is slow to take single lines a power of two apart.
  return most_in_one_set(plan.steps, line_bytes / size, &place::source) <= most_lines_in_set &&
         most_in_one_set(plan.rows, rows_in_flight, &place::destination) <= most_lines_in_set;
}

}  // namespace restride::detail::cpu
