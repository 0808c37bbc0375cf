#include "plan/copy/cpu/tile_size.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "plan/copy/cpu/matrix_axes.hpp"
#include "plan/profile/cpu.hpp"

namespace restride::detail::cpu {
namespace {

using namespace tuning::tile_size;

/// A multiple of `unit` near `size` that cuts `count` evenly, or `count` if that is near.
std::int64_t even_cut(std::int64_t count, std::int64_t size, std::int64_t unit) {
  const std::int64_t pieces = std::max<std::int64_t>(1, (count + size / 2) / size);
  const std::int64_t even = divide_up(count, pieces);
  // Rounding up to a large unit could double the size.
  const bool rounds_down = pieces > 1 && unit <= even && 2 * round_up(even, unit) > 3 * size;
  return std::min(count, rounds_down ? even / unit * unit : round_up(even, unit));
}

/// The fewest cells of `bytes` that fill whole lines, or 1 if that is more than `most`.
std::int64_t cells_in_whole_lines(std::int64_t bytes, std::int64_t most) {
  const std::int64_t cells = line_bytes / std::min(bytes & -bytes, line_bytes);
  return cells <= most ? cells : 1;
}

std::int64_t wider_cell_bytes(const cpu_plan& plan) {
  return std::max(plan.cell_source_bytes(), plan.cell_destination_bytes());
}

/// The steps in a piece of one row. Pieces of whole lines keep the alignment of the row's start.
std::int64_t row_piece_steps(const cpu_plan& plan) {
  const std::int64_t cell = plan.cell_destination_bytes();
  const std::int64_t periods = fewest_periods * plan.shuffle.steps;
  const std::int64_t bytes =
      plan.gather == gather_kind::none ? ungathered_piece_bytes : piece_bytes;
  const std::int64_t steps = std::max(divide_up(bytes, wider_cell_bytes(plan)), periods);
  const std::int64_t unit = cells_in_whole_lines(cell, steps);
  return std::max(steps / unit, std::int64_t{1}) * unit;
}

/// The greatest product of the first few `axes` that is at most `most`.
std::int64_t whole_axes_within(std::span<const copy_axis> axes, std::int64_t most) {
  std::int64_t count = 1;
  for (const copy_axis& axis : axes) {
    if (count * axis.extent > most) break;
    count *= axis.extent;
  }
  return count;
}

/// For tiles of whole rows: finds the rows that follow each other in the destination.
void find_row_period(cpu_plan& plan) {
  if (!plan.dense_rows || plan.tile_steps < plan.step_count) return;
  const std::int64_t row_bytes = plan.step_count * plan.cell_destination_bytes();
  std::int64_t period = 1;
  for (const copy_axis& axis : plan.rows) {
    if (period > longest_row_period) return;
    if (axis.destination_stride == row_bytes) {
      plan.row_period = period;
      plan.joins_rows = period == 1 && row_bytes < longest_joined_row_bytes &&
                        axis.channel_stride == 0 && !changes_channel(plan.cell) &&
                        !changes_channel(plan.steps);
      return;
    }
    period *= axis.extent;
  }
}

/// A strip takes whole lines of the source or whole segments, and a piece of it whole squares.
void size_transposed_strips(cpu_plan& plan) {
  const std::int64_t size = lane_bytes(plan.cell_source_bytes());
  const std::int64_t line = line_bytes / size;
  const std::int64_t side = window_bytes / size;
  std::int64_t rows =
      round_up(divide_up(transposed_strip_bytes, plan.tile_steps * plan.cell_source_bytes()), line);
  // A remainder of under half a strip is not worth a strip of its own.
  if (2 * plan.segment_rows <= 3 * rows) {
    rows = std::max<std::int64_t>(rows / plan.segment_rows, 1) * plan.segment_rows;
  }
  plan.strip_rows = std::min(plan.tile_rows, rows);
  plan.piece_steps = round_up(divide_up(transposed_piece_bytes, plan.strip_rows * size), 2 * side);
}

void size_strips(cpu_plan& plan) {
  if (plan.gather == gather_kind::transpose) {
    size_transposed_strips(plan);
    return;
  }
  const std::int64_t row_bytes = plan.tile_steps * wider_cell_bytes(plan);
  plan.strip_rows = std::clamp<std::int64_t>(piece_bytes / row_bytes, 1, plan.tile_rows);
  plan.piece_steps = row_piece_steps(plan);
}

struct tile_shape {
  std::int64_t steps;
  std::int64_t rows;
};

std::int64_t fewest_tile_steps(const cpu_plan& plan, bool prefers_narrow) {
  const std::int64_t cell = plan.cell_destination_bytes();
  const std::int64_t row_bytes = plan.step_count * cell;
  const bool is_narrow =
      prefers_narrow && (row_bytes > longest_uncut_row_bytes || row_bytes % line_bytes == 0);
  return divide_up(is_narrow ? narrow_destination_run_bytes : short_destination_run_bytes, cell);
}

/// Doubles a tile's sides until the source has long runs, then the destination, and it is not
/// small.
tile_shape grow_matrix_tile(const cpu_plan& plan, std::int64_t fewest_steps) {
  using limit = source_reach::limit;
  const std::int64_t cell = plan.cell_source_bytes();
  std::int64_t steps = std::min(plan.step_count, fewest_steps);
  std::int64_t rows = 1;
  const auto double_steps = [&] { steps = std::min(2 * steps, plan.step_count); };
  const auto double_rows = [&] { rows = std::min(2 * rows, plan.row_count); };
  const std::int64_t largest = plan.streams ? largest_matrix_bytes : largest_cached_matrix_bytes;
  const auto can_double = [&] { return 2 * steps * rows * cell <= largest; };
  while (can_double()) {
    const source_reach reach = reach_of(plan, steps, rows);
    const limit short_of = reach.bytes < source_run_bytes ? reach.limited_by : limit::layout;
    if (short_of == limit::steps && steps < many_steps) {
      double_steps();
    } else if (short_of == limit::rows) {
      double_rows();
    } else {
      break;
    }
  }
  // Only strips pay for each start of a row.
  if (!plan.streams_from_registers && steps == fewest_steps && can_double()) double_steps();
  while (steps * rows * cell < smallest_matrix_bytes) {
    const bool prefers_rows = (rows <= steps && rows < plan.segment_rows) ||
                              steps == plan.step_count || steps >= many_steps;
    if (rows < plan.row_count && prefers_rows) {
      double_rows();
    } else if (steps < std::min(plan.step_count, 2 * many_steps)) {
      double_steps();
    } else {
      break;
    }
  }
  return {steps, rows};
}

/// What a tile's steps should be a multiple of: whole lines, and the groups that share a run.
std::int64_t step_unit(const cpu_plan& plan, tile_shape shape, std::int64_t group) {
  const std::int64_t cell = plan.cell_source_bytes();
  // With few rows, listing the steps anew for each tile would cost as much as moving them.
  if (shape.rows * cell < 2 * line_bytes) {
    group = std::max(group, whole_axes_within(plan.steps, shape.steps + shape.steps / 2));
  }
  const std::int64_t line =
      cells_in_whole_lines(std::min(cell, plan.cell_destination_bytes()), shape.steps);
  if (std::lcm(line, group) <= shape.steps) return std::lcm(line, group);
  return plan.streams_from_registers ? line : group;
}

/// Whole axes keep each segment in one tile, and every tile's list of rows the same.
std::int64_t row_unit(const cpu_plan& plan, std::int64_t rows) {
  const std::int64_t whole_axes = whole_axes_within(plan.rows, rows + rows / 4);
  if (whole_axes >= plan.segment_rows) return whole_axes;
  const bool transposes = plan.gather == gather_kind::transpose;
  return transposes ? line_bytes / lane_bytes(plan.cell_source_bytes()) : 1;
}

}  // namespace

void size_matrix_tiles(cpu_plan& plan, bool prefers_narrow) {
  const tile_shape shape = grow_matrix_tile(plan, fewest_tile_steps(plan, prefers_narrow));
  const source_reach reach = reach_of(plan, shape.steps, shape.rows);
  plan.tile_steps =
      even_cut(plan.step_count, shape.steps, step_unit(plan, shape, reach.step_group));
  plan.tile_rows = even_cut(plan.row_count, shape.rows, row_unit(plan, shape.rows));
  if (plan.tile_steps < plan.step_count && reach.limited_by != source_reach::limit::steps) {
    const std::int64_t band_rows = std::min(band_bytes / plan.cell_source_bytes(), most_band_rows);
    const std::int64_t row_tiles = divide_up(plan.row_count, plan.tile_rows);
    plan.band_tiles = even_cut(row_tiles, divide_up(band_rows + 1, plan.tile_rows), 1);
  }
  find_row_period(plan);
  size_strips(plan);
}

void size_linear_tiles(cpu_plan& plan, std::int64_t sharing_rows) {
  const std::int64_t cell = wider_cell_bytes(plan);
  const std::int64_t together = std::min(sharing_rows, most_sharing_rows);
  const std::int64_t row_bytes = std::max(linear_tile_bytes / together, shortest_linear_row_bytes);
  const std::int64_t piece = row_piece_steps(plan);
  plan.tile_steps = even_cut(plan.step_count, divide_up(row_bytes, cell * piece) * piece, piece);
  const std::int64_t groups = divide_up(linear_tile_bytes, together * plan.tile_steps * cell);
  // Once rows are cut, further ones would only break up the order of both sides.
  plan.tile_rows =
      std::min(plan.row_count, together * (plan.tile_steps == plan.step_count ? groups : 1));
  find_row_period(plan);
  size_strips(plan);
}

void enlarge_cached_tiles(cpu_plan& plan) {
  plan.piece_steps *= cached_growth;
  if (plan.tile_steps < plan.step_count) {
    plan.tile_steps = std::min(plan.step_count, cached_growth * plan.tile_steps);
  } else {
    plan.tile_rows = std::min(plan.row_count, cached_growth * plan.tile_rows);
  }
}

std::int64_t cast_plane_pitch(const cpu_plan& plan) {
  // The table that sets the piece is not made yet, and its period is at most a window of steps.
  const std::int64_t steps = std::max(row_piece_steps(plan), fewest_periods * window_bytes);
  const std::int64_t bytes = 2 * steps * plan.operation.destination.size();
  return (divide_up(bytes + window_bytes, line_bytes) | 1) * line_bytes;
}

}  // namespace restride::detail::cpu
