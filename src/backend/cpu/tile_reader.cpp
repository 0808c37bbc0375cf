#include "backend/cpu/tile_reader.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "backend/cpu/scalar_rows.hpp"

namespace restride::detail::cpu {

namespace {

std::int64_t staged_bytes(const cpu_plan& plan) {
  return plan.cast == cast_stage::picking ? plan.most_piece_steps() * plan.cell_source_bytes()
                                          : plan.cell_elements * plan.plane_pitch;
}

}  // namespace

tile_reader::tile_reader(const copy_job& job, read_ahead& ahead)
    : job_{job}, plan_{job.plan}, ahead_{ahead}, staged_{staged_bytes(plan_)} {
  if (plan_.gather == gather_kind::transpose || plan_.gather == gather_kind::weave) {
    const auto size = static_cast<std::uint64_t>(plan_.operation.source.size());
    transpose_ = job.kernels.transpose[std::countr_zero(size)];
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
  for (std::int64_t i = 0; i < plan_.cell_elements; ++i) {
    move_strided(source + begin * stride + plan_.cell_places[i].source, stride,
                 result + begin * cell_bytes + i * size, cell_bytes, end - begin, size);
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
      move_strided(plane, size, result + i * size, plan_.cell_destination_bytes(), steps, size);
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
  } else if (transpose_ != nullptr && steps.count * plan_.operation.source.size() >= window_bytes) {
    read_ahead reported;
    transpose_({source, plan_.cell_places.data(), plan_.cell_elements, steps.count, result,
                plan_.cell_source_bytes()},
               reported);
  } else {
    gather_elements(source, 0, steps.count, result);
  }
}

void tile_reader::gather_rows(const tile& from, part rows, part steps, std::byte* result,
                              std::int64_t pitch) const {
  if (plan_.gather == gather_kind::transpose && transpose_ != nullptr &&
      std::min(rows.count, steps.count) * plan_.operation.source.size() >= window_bytes) {
    transpose_({job_.source + (from.origin.source + from.rows[rows.first].source),
                from.steps + steps.first, steps.count, rows.count, result, pitch},
               ahead_);
    return;
  }
  for (std::int64_t row = 0; row < rows.count; ++row) {
    gather_row(from, rows.first + row, steps, result + row * pitch);
  }
}

}  // namespace restride::detail::cpu
