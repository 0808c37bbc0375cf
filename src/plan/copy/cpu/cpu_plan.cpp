#include "plan/copy/cpu/cpu_plan.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>

#include <fmt/core.h>

#include "plan/copy/cpu/tile_size.hpp"

namespace restride::detail::cpu {
namespace {

using axis_list = std::vector<copy_axis>;

// Shorter stretches of the destination cost more to start than to scatter element by element.
constexpr std::int64_t shortest_dense_row_bytes = 32;
// A row this long pays for its own start.
constexpr std::int64_t long_row_bytes = 512;
// A run this long on both sides can be visited in any order at full speed.
constexpr std::int64_t long_run_bytes = 2048;
// Steps that are no further apart than this use most of the lines that they pass.
constexpr std::int64_t near_stride = 2 * line_bytes;
// With more windows to a vector, a transposition is faster.
constexpr std::int64_t few_windows = 4;
// More lines than this at multiples of a page apart crowd each other, in caches and in memory.
constexpr std::int64_t most_lines_in_set = 4;
constexpr std::int64_t rows_in_flight = 16;
// Casting planes first takes a call for each, and room for all in the level-1 cache.
constexpr std::int64_t shortest_cast_plane = 128;
constexpr std::int64_t most_cast_planes = 16;
constexpr std::int64_t longest_row_period = 1024;

/// How many of the first axes are contiguous on one side.
std::int64_t dense_axis_count(std::span<const copy_axis> axes, std::int64_t copy_axis::* stride,
                              std::int64_t bytes) {
  std::int64_t count = 0;
  for (; count < std::ssize(axes) && axes[count].*stride == bytes; ++count) {
    bytes *= axes[count].extent;
  }
  return count;
}

std::int64_t source_distance(const copy_axis& axis) {
  return std::abs(axis.source_stride);
}

/// Axes that do not move in the source come last.
bool nearer_in_source(const copy_axis& a, const copy_axis& b) {
  return a.source_stride != 0 && (b.source_stride == 0 || source_distance(a) < source_distance(b));
}

/// The bytes of the contiguous runs that `axes` cover in the source, in whatever order.
std::int64_t source_run(axis_list axes, std::int64_t bytes) {
  std::ranges::sort(axes, nearer_in_source);
  for (const copy_axis& axis : axes) {
    if (source_distance(axis) == bytes) bytes *= axis.extent;
  }
  return bytes;
}

void count_lists(cpu_plan& plan) {
  plan.cell_elements = count_of(plan.cell);
  plan.step_count = count_of(plan.steps);
  plan.row_count = count_of(plan.rows);
}

std::vector<byte_range> ranges_of(std::vector<place> places, std::int64_t bytes, std::int64_t gap) {
  std::ranges::sort(places, {}, &place::source);
  std::vector<byte_range> ranges;
  for (const place& at : places) {
    if (ranges.empty() || at.source > ranges.back().end + gap) ranges.push_back({at.source, 0});
    ranges.back().end = at.source + bytes;
  }
  return ranges;
}

bool can_pick(const cpu_plan& plan) {
  const dtype from = plan.operation.source;
  const dtype to = plan.operation.destination;
  const copy_axis& step = plan.steps[0];
  return plan.cell_elements == 1 && step.channel_stride == 0 && step.source_stride > 0 &&
         3 * step.source_stride + plan.operation.source.size() <= window_bytes &&
         from.is_integer() && from.size() <= 2 && to.is_float() &&
         (to.size() == 2 || to.size() == 4);
}

/// For a linear plan whose cells have been listed.
void choose_vector_gather(cpu_plan& plan) {
  const std::int64_t size = plan.operation.source.size();
  const std::int64_t cast_size = plan.operation.destination.size();
  const copy_axis& step = plan.steps[0];
  const bool weaves_planes = step.source_stride == size && plan.cell_elements > 1;
  plan.gather = gather_kind::shuffle;
  if (weaves_planes && cast_size < size && step.channel_stride == 0 &&
      plan.cell_elements <= most_cast_planes && plan.step_count >= shortest_cast_plane) {
    plan.cast = cast_stage::planes_first;
    plan.plane_pitch = cast_plane_pitch(plan);
    std::vector<place> planes(plan.cell_elements);
    for (std::int64_t i = 0; i < plan.cell_elements; ++i) planes[i].source = i * plan.plane_pitch;
    plan.shuffle = make_shuffle_table(planes, cast_size, cast_size);
    return;
  }
  plan.shuffle = make_shuffle_table(plan.cell_places, size, step.source_stride);
  if (can_pick(plan)) plan.cast = cast_stage::picking;
  if (weaves_planes && size < window_bytes && plan.cell_source_bytes() >= window_bytes &&
      plan.shuffle.windows_per_vector * size >= window_bytes) {
    plan.gather = gather_kind::weave;
    plan.shuffle = {};
  }
}

/// The first `cell_axes` axes make the cell, and the next one the steps.
cpu_plan linear_plan(const element_operation& operation, const axis_list& axes,
                     std::int64_t cell_axes, bool dense_rows) {
  const std::int64_t size = operation.source.size();
  const copy_axis step = axes[cell_axes];
  cpu_plan plan;
  plan.operation = operation;
  plan.even_steps = true;
  plan.dense_rows = dense_rows;
  plan.cell.assign(axes.begin(), axes.begin() + cell_axes);
  plan.steps = {step};

  // Rows that lie between the steps in the source come first, while their lines are in the cache.
  axis_list far;
  for (const copy_axis& axis : std::span{axes}.subspan(cell_axes + 1)) {
    (step.source_stride != 0 && nearer_in_source(axis, step) ? plan.rows : far).push_back(axis);
  }
  std::ranges::sort(plan.rows, nearer_in_source);
  const std::int64_t sharing_rows = count_of(plan.rows);
  plan.rows.insert(plan.rows.end(), far.begin(), far.end());
  count_lists(plan);
  plan.cell_places.resize(plan.cell_elements);
  list_places(plan.cell, 0, plan.cell_places);

  if (dense_axis_count(axes, &copy_axis::source_stride, size) > cell_axes) {
    plan.gather = gather_kind::none;
  } else if (plan.step_count * plan.cell_source_bytes() < 4 * window_bytes) {
    plan.gather = gather_kind::elements;
  } else {
    choose_vector_gather(plan);
  }
  // A tile must use most of the span that is prefetched for it.
  const std::int64_t used = std::min(sharing_rows, most_sharing_rows) * plan.cell_source_bytes();
  if (source_distance(step) <= std::max(near_stride, 2 * used)) {
    plan.prefetch = prefetch_kind::along_steps;
    plan.cell_ranges = ranges_of(plan.cell_places, size, line_bytes + source_distance(step));
  }
  size_linear_tiles(plan, sharing_rows);
  return plan;
}

/// How many axes a cell must take, of at most `most`, for the next to make long rows.
std::int64_t cell_axes_for_long_rows(const axis_list& axes, std::int64_t most, std::int64_t bytes) {
  std::int64_t count = 0;
  for (; count < most && bytes * axes[count].extent < long_row_bytes; ++count) {
    bytes *= axes[count].extent;
  }
  return count;
}

/// Whether the lines that a linear plan reads are used up before it moves on.
bool reads_locally(const cpu_plan& plan) {
  return plan.prefetch == prefetch_kind::along_steps ||
         source_run(plan.cell, plan.operation.source.size()) >= line_bytes / 2;
}

/// Moves `axis` to the rows, running forwards in the source.
void add_row_axis(cpu_plan& plan, copy_axis axis) {
  if (axis.source_stride < 0) {
    plan.origin = plan.origin + along(axis, axis.extent - 1);
    axis = {axis.extent, -axis.source_stride, -axis.destination_stride, -axis.channel_stride};
  }
  plan.rows.push_back(axis);
}

/// Steps follow the destination and rows follow the source, each for as long as it is contiguous.
/// An axis that would continue both goes to the shorter.
void deal_matrix_axes(cpu_plan& plan, axis_list left) {
  const auto take = [&](axis_list::iterator axis) {
    const copy_axis taken = *axis;
    left.erase(axis);
    return taken;
  };
  plan.steps = {take(left.begin())};
  if (!left.empty()) add_row_axis(plan, take(std::ranges::min_element(left, nearer_in_source)));
  while (!left.empty()) {
    const std::int64_t step_end = plan.steps.back().extent * plan.steps.back().destination_stride;
    const std::int64_t row_end = plan.rows.back().extent * plan.rows.back().source_stride;
    const auto next_step = std::ranges::find(left, step_end, &copy_axis::destination_stride);
    const auto next_row = std::ranges::find(left, row_end, source_distance);
    if (next_step != left.end() && (next_row == left.end() || step_end <= row_end)) {
      plan.steps.push_back(take(next_step));
    } else if (next_row != left.end()) {
      add_row_axis(plan, take(next_row));
    } else {
      break;
    }
  }
  plan.outer = std::move(left);
}

/// The cell is the run that both sides share, or else one element.
cpu_plan matrix_plan(const element_operation& operation, const axis_list& axes, bool shares_run) {
  cpu_plan plan;
  plan.operation = operation;
  if (shares_run) plan.cell = {axes[0]};
  deal_matrix_axes(plan, {axes.begin() + std::ssize(plan.cell), axes.end()});
  count_lists(plan);
  plan.cell_places = {place{}};

  const std::int64_t cell = plan.cell_source_bytes();
  const std::int64_t row_stride = plan.rows.empty() ? 0 : plan.rows[0].source_stride;
  const bool transposes = !shares_run && cell < window_bytes && row_stride == cell &&
                          std::min(plan.step_count, plan.row_count) * cell >= window_bytes;
  plan.gather = transposes ? gather_kind::transpose : gather_kind::runs;
  plan.cell_ranges = {{0, cell}};
  if (row_stride <= cell + line_bytes) {
    plan.prefetch = prefetch_kind::along_rows;
  } else if (cell >= line_bytes) {
    plan.prefetch = prefetch_kind::each_cell;
  }
  return plan;
}

cpu_plan choose_plan(const element_operation& operation, const axis_list& axes,
                     std::int64_t dense_axes, std::int64_t dense_bytes) {
  const std::int64_t size = operation.source.size();
  const std::int64_t rank = std::ssize(axes);
  if (dense_axes == 0 || (dense_axes < rank && dense_bytes < shortest_dense_row_bytes)) {
    return linear_plan(operation, axes, cell_axes_for_long_rows(axes, rank - 1, size), false);
  }

  const bool shares_run = axes[0].source_stride == size;
  const std::int64_t run_bytes = axes[0].extent * size;
  if (shares_run && (dense_axes == 1 || run_bytes >= long_run_bytes)) {
    return linear_plan(operation, axes, 0, true);
  }

  cpu_plan matrix = matrix_plan(operation, axes, shares_run);
  const bool transposes = matrix.gather == gather_kind::transpose;
  const std::int64_t shorter_side = std::min(matrix.step_count, matrix.row_count) * size;
  const bool is_small = matrix.step_count * matrix.row_count * size < 2 * long_row_bytes;
  if (shares_run ? run_bytes >= line_bytes / 2
                 : transposes && shorter_side >= line_bytes && !is_small) {
    return matrix;
  }

  cpu_plan linear =
      linear_plan(operation, axes, cell_axes_for_long_rows(axes, dense_axes - 1, size), true);
  const bool is_costly = transposes && !is_small && linear.shuffle.windows_per_vector > few_windows;
  return reads_locally(linear) && !is_costly ? std::move(linear) : std::move(matrix);
}

std::int64_t row_period_of(const cpu_plan& plan) {
  if (!plan.dense_rows || plan.tile_steps < plan.step_count) return 0;
  std::int64_t period = 1;
  for (const copy_axis& axis : plan.rows) {
    if (period > longest_row_period) break;
    if (axis.destination_stride == plan.step_count * plan.cell_destination_bytes()) return period;
    period *= axis.extent;
  }
  return 0;
}

bool rows_keep_alignment(const cpu_plan& plan) {
  const auto keeps_alignment = [](const copy_axis& axis) {
    return axis.destination_stride % line_bytes == 0;
  };
  return std::ranges::all_of(plan.rows, keeps_alignment) &&
         std::ranges::all_of(plan.outer, keeps_alignment);
}

/// Of the first `count` places of `axes`, the most that are on one side in the same line of a page.
std::int64_t most_in_one_set(const axis_list& axes, std::int64_t count,
                             std::int64_t place::* side) {
  constexpr std::uint64_t sets = 4096 / line_bytes;
  std::vector<place> places(std::min(count, count_of(axes)));
  list_places(axes, 0, places);
  std::array<std::int64_t, sets> in_set{};
  for (const place& at : places) ++in_set[static_cast<std::uint64_t>(at.*side) / line_bytes % sets];
  return std::ranges::max(in_set);
}

bool can_stream_from_registers(const cpu_plan& plan) {
  if (plan.gather != gather_kind::transpose || !plan.operation.is_move()) return false;
  // The source lines that make one destination line must stay in the level-1 cache together. And
  // memory is slow to take single lines a power of two apart.
  const std::int64_t line = line_bytes / plan.cell_source_bytes();
  return most_in_one_set(plan.steps, line, &place::source) <= most_lines_in_set &&
         most_in_one_set(plan.rows, rows_in_flight, &place::destination) <= most_lines_in_set;
}

}  // namespace

cpu_plan plan_cpu_copy(const copy_problem& problem, const cpu_traits& traits) {
  const element_operation& operation = problem.operation;
  const std::int64_t source_size = operation.source.size();
  const std::int64_t size = operation.destination.size();
  const axis_list axes = problem.axes.empty() ? axis_list{{1, source_size, size}} : problem.axes;
  const std::int64_t dense_axes = dense_axis_count(axes, &copy_axis::destination_stride, size);
  const std::int64_t dense_bytes = count_of(std::span{axes}.first(dense_axes)) * size;

  cpu_plan plan = choose_plan(operation, axes, dense_axes, dense_bytes);
  const std::int64_t count = problem.element_count();
  plan.streams =
      plan.dense_rows && dense_bytes >= long_row_bytes && count >= traits.streaming_bytes / size;
  const bool is_aligned = plan.streams && rows_keep_alignment(plan);
  plan.streams_from_registers = is_aligned && can_stream_from_registers(plan);
  if (!plan.even_steps) size_matrix_tiles(plan);
  plan.rows_share_alignment =
      is_aligned && plan.tile_steps * plan.cell_destination_bytes() % line_bytes == 0;
  plan.row_period = row_period_of(plan);
  // Such a copy is a series of calls to memcpy, which leaves no gaps to prefetch in.
  const bool is_plain = plan.gather == gather_kind::none && operation.is_move() && !plan.streams;
  if (is_plain || count < traits.prefetching_bytes / source_size) {
    plan.prefetch = prefetch_kind::none;
  }
  return plan;
}

std::string describe(const cpu_plan& plan) {
  constexpr std::array gathers{"read in order",        "transposed in registers",
                               "gathered by shuffles", "woven in registers",
                               "gathered in runs",     "gathered one by one"};
  const char* const stores = plan.streams ? "streaming" : plan.dense_rows ? "cached" : "scattered";
  return fmt::format("{} rows of {} cells of {} elements, in tiles of {} by {}; {}, {}{} stores",
                     plan.row_count * count_of(plan.outer), plan.step_count, plan.cell_elements,
                     plan.tile_rows, plan.tile_steps, gathers.at(static_cast<int>(plan.gather)),
                     plan.prefetch == prefetch_kind::none ? "" : "prefetched, ", stores);
}

}  // namespace restride::detail::cpu
