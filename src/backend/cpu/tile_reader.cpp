#include "backend/cpu/tile_reader.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "backend/cpu/staged_casts.hpp"

namespace restride::detail::cpu {

namespace {

std::int64_t staged_bytes(const cpu_plan& plan) {
  return plan.cast == cast_stage::picking ? plan.most_piece_steps() * plan.cell_source_bytes()
                                          : plan.cell_elements * plan.plane_pitch;
}

}  // namespace

tile_reader::tile_reader(const copy_job& job, read_ahead& ahead)
    : job_{job}, plan_{job.plan}, ahead_{ahead}, staged_{staged_bytes(plan_)} {
  if (plan_.gather == gather_kind::transpose) {
    const auto size = static_cast<std::uint64_t>(plan_.cell_source_bytes());
    const auto& kernels =
        std::has_single_bit(size) ? job.kernels.transpose : job.kernels.transpose_padded;
    transpose_ = kernels[std::bit_width(size - 1)];
  } else if (plan_.gather == gather_kind::shuffle) {
    shuffle_ = job.kernels.shuffle_for(plan_.shuffle);
  }
  if (plan_.gathers_cast()) vector_cast_ = best_cast_kernel(plan_.operation);
  if (plan_.cast == cast_stage::picking) picking_cast_ = best_picking_cast_kernel(plan_.operation);
}

/// Gathers the even steps from `begin` to `end` of the row that starts at `source`.
void tile_reader::gather_elements(const std::byte* source, std::int64_t begin, std::int64_t end,
                                  std::byte* result) const {
  if (begin == end) return;
  const std::int64_t size = plan_.operation.source.size();
  const std::int64_t stride = plan_.steps[0].source_stride;
  const std::int64_t cell_bytes = plan_.cell_source_bytes();
  const std::int64_t run = plan_.source_run_elements;
  for (std::int64_t i = 0; i < plan_.cell_elements; i += run) {
    job_.kernels.move_runs(source + begin * stride + plan_.cell_places[i].source, stride,
                           result + begin * cell_bytes + i * size, cell_bytes, end - begin,
                           run * size);
  }
}

/// Windows are wider than the elements that they pick, and these would pass the source's end by
/// `excess` bytes. The steps nearest to that end are gathered one by one.
void tile_reader::shuffle_near_end(const std::byte* source, std::int64_t steps, std::int64_t excess,
                                   std::byte* result) const {
  const shuffle_table& table = plan_.shuffle;
  const std::int64_t stride = table.step_stride;
  const std::int64_t unsafe = stride == 0 ? steps : divide_up(excess, std::abs(stride));
  if (steps - unsafe < table.steps) {
    gather_elements(source, 0, steps, result);
    return;
  }
  const std::int64_t begin = stride < 0 ? unsafe : 0;
  const std::int64_t end = begin + steps - unsafe;
  gather_elements(source, 0, begin, result);
  shuffle_(table, source + begin * stride, end - begin, result + begin * table.step_bytes);
  gather_elements(source, end, steps, result);
}

void tile_reader::shuffle(const std::byte* source, std::int64_t steps, std::byte* result) const {
  const shuffle_table& table = plan_.shuffle;
  const std::int64_t furthest_period =
      std::max<std::int64_t>(0, (steps - table.steps) * table.step_stride);
  const std::int64_t excess = furthest_period + table.reach - (job_.source_end - source);
  if (excess > 0) {
    shuffle_near_end(source, steps, excess, result);
  } else {
    shuffle_(table, source, steps, result);
  }
}

void tile_reader::pick_and_cast(const place& at, std::int64_t steps, std::byte* result) const {
  const std::byte* const source = job_.source + at.source;
  const std::int64_t stride = plan_.steps[0].source_stride;
  const coefficient& uniform = job_.channels[at.channel];
  if (picking_cast_ != nullptr && steps >= cast_block &&
      (steps - 1) * stride + window_bytes <= job_.source_end - source) {
    picking_cast_(plan_.operation, source, stride, result, steps, uniform);
  } else {
    gather_elements(source, 0, steps, staged_.data());
    cast_elements(vector_cast_, plan_.operation, staged_.data(), result, steps, {uniform});
  }
}

void tile_reader::cast_and_shuffle(const place& at, std::int64_t steps, std::byte* result) const {
  const std::int64_t size = plan_.operation.destination.size();
  const bool shuffles = shuffle_ != nullptr && steps >= plan_.shuffle.steps;
  std::byte* const planes = staged_.data();
  for (std::int64_t i = 0; i < plan_.cell_elements; ++i) {
    const place start = at + plan_.cell_places[i];
    std::byte* const plane = planes + i * plan_.plane_pitch;
    cast_elements(vector_cast_, plan_.operation, job_.source + start.source, plane, steps,
                  {job_.channels[start.channel]});
    if (!shuffles) {
      job_.kernels.move_runs(plane, size, result + i * size, plan_.cell_destination_bytes(), steps,
                             size);
    }
  }
  if (shuffles) shuffle_(plan_.shuffle, planes, steps, result);
}

void tile_reader::gather_row(const tile& from, std::int64_t row, part steps,
                             std::byte* result) const {
  ahead_.advance(steps.count);
  const place start = from.origin + from.rows[row];
  if (!plan_.even_steps) {
    job_.kernels.gather_runs(job_.source + start.source, from.steps + steps.first, steps.count,
                             plan_.cell_source_bytes(), result);
    return;
  }
  const place at = start + along(plan_.steps[0], steps.first);
  const std::byte* const source = job_.source + at.source;
  if (plan_.cast == cast_stage::picking) {
    pick_and_cast(at, steps.count, result);
  } else if (plan_.cast == cast_stage::planes_first) {
    cast_and_shuffle(at, steps.count, result);
  } else if (shuffle_ != nullptr && steps.count >= plan_.shuffle.steps) {
    shuffle(source, steps.count, result);
  } else {
    gather_elements(source, 0, steps.count, result);
  }
}

void tile_reader::transpose(const tile& from, part rows, part steps, std::byte* result,
                            std::int64_t pitch, bool is_destination) const {
  const std::int64_t cell = plan_.cell_source_bytes();
  const bool is_padded = !std::has_single_bit(static_cast<std::uint64_t>(cell));
  for_each_segment(plan_, from, rows, [&](part segment) {
    const std::int64_t done = segment.first - rows.first;
    const std::int64_t first = from.origin.source + from.rows[segment.first].source;
    const std::int64_t last_cell = first + from.furthest_step + (segment.count - 1) * cell;
    const bool reads_too_far = (is_padded || segment.count * cell < window_bytes) &&
                               last_cell + window_bytes > job_.source_end - job_.source;
    if (transpose_ != nullptr && !reads_too_far) {
      transpose_({job_.source + first, from.steps + steps.first, steps.count, segment.count,
                  result + done * pitch, pitch, cell, is_destination},
                 ahead_);
      return;
    }
    for (std::int64_t row = done; row < done + segment.count; ++row) {
      gather_row(from, rows.first + row, steps, result + row * pitch);
    }
  });
}

}  // namespace restride::detail::cpu
