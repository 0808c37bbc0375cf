#include "plan/copy/cpu/cpu_plan.hpp"

#include <algorithm>
#include <array>
#include <span>

#include <fmt/core.h>

#include "plan/copy/cpu/matrix_axes.hpp"
#include "plan/copy/cpu/plan_cost.hpp"
#include "plan/copy/cpu/tile_size.hpp"
#include "plan/profile/cpu.hpp"

namespace restride::detail::cpu {
namespace {

using axis_list = std::vector<copy_axis>;

using namespace tuning::cpu_plan;

/// How many of the first axes are contiguous on one side.
std::int64_t dense_axis_count(std::span<const copy_axis> axes, std::int64_t copy_axis::* stride,
                              std::int64_t bytes) {
  std::int64_t count = 0;
  for (; count < std::ssize(axes) && axes[count].*stride == bytes; ++count) {
    bytes *= axes[count].extent;
  }
  return count;
}

/// How many elements those axes have.
std::int64_t dense_count(std::span<const copy_axis> axes, std::int64_t copy_axis::* stride,
                         std::int64_t bytes) {
  return count_of(axes.first(dense_axis_count(axes, stride, bytes)));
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
}

/// For a linear plan whose cell is one run of the source.
bool moves_beat_shuffles(const cpu_plan& plan) {
  const std::int64_t run = plan.cell_source_bytes();
  const bool is_sparse = plan.cell_elements > 1 && run > longest_sparse_shuffled_run &&
                         source_distance(plan.steps[0]) >= 2 * window_bytes;
  const bool is_moved_alone_anyway = !plan.dense_rows && plan.operation.is_move();
  return run > window_bytes || is_sparse || is_moved_alone_anyway;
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

  plan.source_run_elements = dense_count(plan.cell, &copy_axis::source_stride, size);
  plan.destination_run_elements =
      dense_count(plan.cell, &copy_axis::destination_stride, operation.destination.size());

  const bool is_one_run = plan.source_run_elements == plan.cell_elements;
  if (is_one_run && step.source_stride == plan.cell_source_bytes()) {
    plan.gather = gather_kind::none;
  } else if ((is_one_run && moves_beat_shuffles(plan)) ||
             plan.step_count * plan.cell_source_bytes() < 4 * window_bytes) {
    plan.gather = gather_kind::runs;
  } else {
    choose_vector_gather(plan);
  }
  // A tile must use most of the span that is prefetched for it, or of each step's lines.
  const std::int64_t used = std::min(sharing_rows, most_sharing_rows) * plan.cell_source_bytes();
  if (source_distance(step) <= std::max(near_stride, 2 * used)) {
    plan.near_step_bytes = source_distance(step);
  }
  plan.cell_ranges = ranges_of(plan.cell_places, size, line_bytes + plan.near_step_bytes);
  plan.prefetches = plan.near_step_bytes == source_distance(step) ||
                    source_run(plan.cell, size) >= line_bytes / 2;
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

/// The cell is the run that both sides share, or else one element.
cpu_plan matrix_plan(const element_operation& operation, const axis_list& axes, bool shares_run,
                     std::int64_t first_step_axes) {
  cpu_plan plan;
  plan.operation = operation;
  if (shares_run) plan.cell = {axes[0]};
  plan.outer.assign(axes.begin() + std::ssize(plan.cell), axes.end());
  deal_matrix_axes(plan, first_step_axes);
  count_lists(plan);
  plan.cell_places = {place{}};

  const std::int64_t cell = plan.cell_source_bytes();
  plan.segment_rows = dense_count(plan.rows, &copy_axis::source_stride, cell);
  const bool transposes = cell <= window_bytes && plan.segment_rows > 1;
  plan.gather = transposes ? gather_kind::transpose : gather_kind::runs;
  plan.cell_ranges = {{0, cell}};
  return plan;
}

/// For a matrix plan whose tiles have their size.
void choose_matrix_prefetch(cpu_plan& plan) {
  const std::int64_t cell = plan.cell_source_bytes();
  plan.near_step_bytes = std::min(plan.segment_rows, plan.tile_rows) * cell + line_bytes;
  const auto nearest = std::ranges::min_element(plan.steps, nearer_in_source);
  const bool has_near_steps = source_distance(*nearest) <= plan.near_step_bytes;
  if (has_near_steps) plan.near_step_period = count_of({plan.steps.begin(), nearest});
  plan.prefetches = has_near_steps || cell >= line_bytes ||
                    (!plan.rows.empty() && plan.rows[0].source_stride <= cell + line_bytes);
}

/// The cell is the destination's run, with any further axes that are too short to loop over.
cpu_plan scattering_plan(const element_operation& operation, const axis_list& axes,
                         std::int64_t dense_axes) {
  const std::int64_t size = operation.source.size();
  const std::int64_t most =
      std::max(dense_axes, cell_axes_for_long_rows(axes, std::ssize(axes) - 1, size));
  std::int64_t cell_axes = dense_axes;
  while (cell_axes < most && axes[cell_axes].extent < fewest_scattered_steps) ++cell_axes;
  return linear_plan(operation, axes, cell_axes, false);
}

cpu_plan choose_plan(const element_operation& operation, const axis_list& axes,
                     std::int64_t dense_axes, std::int64_t dense_bytes) {
  const std::int64_t size = operation.source.size();
  const bool shares_run = axes[0].source_stride == size;
  const bool is_read_in_runs = dense_axes == 1 && (shares_run || axes[0].source_stride == 0);
  const std::int64_t shortest_row = is_read_in_runs ? long_row_bytes : shortest_dense_row_bytes;
  if (dense_axes == 0 || (dense_axes < std::ssize(axes) && dense_bytes < shortest_row)) {
    return scattering_plan(operation, axes, dense_axes);
  }

  const std::int64_t run_bytes = axes[0].extent * size;
  if (shares_run && (dense_axes == 1 || run_bytes >= long_run_bytes)) {
    return linear_plan(operation, axes, 0, true);
  }

  cpu_plan matrix = matrix_plan(operation, axes, shares_run, 1);
  if (shares_run && run_bytes >= line_bytes / 2) {
    // Short runs along a single axis need no list of their places.
    const bool is_one_row = matrix.rows.empty() && matrix.steps.size() == 1;
    if (is_one_row && run_bytes < shortest_direct_run) return linear_plan(operation, axes, 1, true);
    return matrix;
  }
  const std::int64_t side = std::min(matrix.step_count, matrix.segment_rows);
  if (matrix.gather == gather_kind::transpose && side * matrix.cell_source_bytes() >= line_bytes) {
    return matrix;
  }

  const std::int64_t cell_axes = cell_axes_for_long_rows(axes, dense_axes - 1, size);
  // The rows may have taken an axis that the steps needed more.
  const std::int64_t step_axes = cell_axes + 1 - std::ssize(matrix.cell);
  if (step_axes > std::ssize(matrix.steps) && writes_short_runs(matrix)) {
    cpu_plan longer = matrix_plan(operation, axes, shares_run, step_axes);
    if (!longer.rows.empty() && cost_of_matrix(longer) < cost_of_matrix(matrix)) {
      matrix = std::move(longer);
    }
  }
  cpu_plan linear = linear_plan(operation, axes, cell_axes, true);
  const bool shuffles =
      matrix.rows.empty() || cost_of_shuffling(linear, side) <= cost_of_matrix(matrix);
  return shuffles ? std::move(linear) : std::move(matrix);
}

bool rows_keep_alignment(const cpu_plan& plan) {
  const auto keeps_alignment = [](const copy_axis& axis) {
    return axis.destination_stride % line_bytes == 0;
  };
  return std::ranges::all_of(plan.rows, keeps_alignment) &&
         std::ranges::all_of(plan.outer, keeps_alignment);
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
  const bool source_is_cached = count < traits.prefetching_bytes / source_size;
  if (!plan.even_steps) {
    size_matrix_tiles(plan, traits.prefers_narrow_tiles && plan.streams && !source_is_cached);
    choose_matrix_prefetch(plan);
  }
  plan.rows_share_alignment =
      is_aligned && plan.tile_steps * plan.cell_destination_bytes() % line_bytes == 0;
  // Calls to memcpy leave no gaps to prefetch in.
  if (plan.moves_rows() || source_is_cached) plan.prefetches = false;
  // The core follows one long run by itself, unless streaming stores take up its attention.
  const bool is_cached = count * (source_size + size) / 2 < traits.streaming_bytes && !plan.streams;
  if (is_cached && plan.even_steps && plan.dense_rows && plan.cast != cast_stage::planes_first &&
      (!plan.prefetches || source_run(axes, source_size) >= long_run_bytes * 2) &&
      plan.near_step_bytes == source_distance(plan.steps[0])) {
    plan.prefetches = false;
    enlarge_cached_tiles(plan);
  }
  return plan;
}

std::string describe(const cpu_plan& plan) {
  constexpr std::array gathers{"read in order", "transposed in registers", "gathered by shuffles",
                               "gathered in runs"};
  const char* const stores = plan.streams ? "streaming" : plan.dense_rows ? "cached" : "scattered";
  return fmt::format("{} rows of {} cells of {} elements, in tiles of {} by {}; {}, {}{} stores",
                     plan.row_count * count_of(plan.outer), plan.step_count, plan.cell_elements,
                     plan.tile_rows, plan.tile_steps, gathers.at(static_cast<int>(plan.gather)),
                     plan.prefetches ? "prefetched, " : "", stores);
}

}  // namespace restride::detail::cpu
