#include "backend/cpu/tile_reader.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "backend/cpu/scalar_rows.hpp"

namespace restride::detail::cpu {
namespace {

/// Gathers the even steps from `begin` to `end` of the row that starts at `source`.
void gather_elements(const cpu_plan& plan, const std::byte* source, std::int64_t begin,
                     std::int64_t end, std::byte* result) {
  if (begin == end) return;
  const std::int64_t size = plan.operation.source.size();
  const std::int64_t stride = plan.steps[0].source_stride;
  const std::int64_t cell_bytes = plan.cell_source_bytes();
  for (std::int64_t i = 0; i < plan.cell_elements; ++i) {
    move_strided(source + begin * stride + plan.cell_places[i].source, stride,
                 result + begin * cell_bytes + i * size, cell_bytes, end - begin, size);
  }
}

/// Windows are wider than the elements that they pick, so the steps nearest to the source's end are
/// gathered one by one.
void shuffle_row(const copy_job& job, const std::byte* source, std::int64_t steps,
                 std::byte* result, read_ahead& ahead) {
  const shuffle_table& table = job.plan.shuffle;
  const std::int64_t stride = table.step_stride;
  const std::int64_t furthest_period = std::max<std::int64_t>(0, (steps - table.steps) * stride);
  const std::int64_t excess = furthest_period + table.reach - (job.source_end - source);
  std::int64_t unsafe = 0;
  if (excess > 0) unsafe = stride == 0 ? steps : divide_up(excess, std::abs(stride));
  if (job.kernels.shuffle == nullptr || steps - unsafe < table.steps) {
    gather_elements(job.plan, source, 0, steps, result);
    return;
  }
  const std::int64_t begin = stride < 0 ? unsafe : 0;
  const std::int64_t end = begin + steps - unsafe;
  gather_elements(job.plan, source, 0, begin, result);
  job.kernels.shuffle(table, source + begin * stride, end - begin,
                      result + begin * table.step_bytes, ahead);
  gather_elements(job.plan, source, end, steps, result);
}

/// Collects the lines of ranges of bytes, joining each range to the one before if they meet.
class line_lister {
 public:
  line_lister(const std::byte* base, std::span<const std::byte*> lines)
      : base_{base}, lines_{lines} {}

  void add(std::int64_t begin, std::int64_t end) {
    if (open_.begin < open_.end && begin <= open_.end && end >= open_.begin) {
      open_ = {std::min(begin, open_.begin), std::max(end, open_.end)};
    } else {
      close();
      open_ = {begin, end};
    }
  }

  /// Returns the number of lines so far.
  std::int64_t close() {
    if (open_.begin == open_.end) return count_;
    const std::byte* const first = base_ + open_.begin;
    const auto skew =
        static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(first) % line_bytes);
    const std::int64_t count = std::min(divide_up(skew + open_.end - open_.begin, line_bytes),
                                        std::ssize(lines_) - count_);
    const std::byte** const next = lines_.data() + count_;
    for (std::int64_t i = 0; i < count; ++i) next[i] = first + i * line_bytes;
    open_ = {};
    return count_ += count;
  }

 private:
  const std::byte* base_;
  std::span<const std::byte*> lines_;
  std::int64_t count_ = 0;
  byte_range open_{};
};

}  // namespace

void gather_rows(const copy_job& job, const tile& from, std::int64_t first, std::int64_t count,
                 std::byte* result, std::int64_t pitch, read_ahead& ahead) {
  const cpu_plan& plan = job.plan;
  const std::int64_t cell_bytes = plan.cell_source_bytes();
  const auto source_of = [&](std::int64_t row) {
    return job.source + (from.origin.source + from.rows[first + row].source);
  };
  if (plan.gather == gather_kind::transpose &&
      std::min(count, from.step_count) * cell_bytes >= window_bytes) {
    const auto log2 = std::countr_zero(static_cast<std::uint64_t>(cell_bytes));
    if (const auto transpose = job.kernels.transpose[log2]) {
      transpose({source_of(0), from.steps, from.step_count, count, result, pitch}, ahead);
      return;
    }
  }
  for (std::int64_t row = 0; row < count; ++row) {
    std::byte* const into = result + row * pitch;
    if (plan.gather == gather_kind::shuffle) {
      shuffle_row(job, source_of(row), from.step_count, into, ahead);
    } else if (plan.even_steps) {
      gather_elements(plan, source_of(row), 0, from.step_count, into);
    } else {
      job.kernels.gather_runs(source_of(row), from.steps, from.step_count, cell_bytes, into, ahead);
    }
  }
}

std::int64_t most_source_lines(const cpu_plan& plan) {
  if (plan.prefetch == prefetch_kind::none) return 0;
  const std::int64_t bytes = plan.tile_steps * plan.tile_rows * plan.cell_source_bytes();
  const std::int64_t ranges =
      plan.even_steps ? plan.tile_rows * std::ssize(plan.cell_ranges) : plan.tile_steps;
  return 4 * bytes / line_bytes + 2 * ranges;
}

std::int64_t list_source_lines(const copy_job& job, const tile& of,
                               std::span<const std::byte*> lines) {
  const cpu_plan& plan = job.plan;
  const std::span<const place> rows{of.rows, static_cast<std::size_t>(of.row_count)};
  line_lister lister{job.source + of.origin.source, lines};
  if (plan.prefetch == prefetch_kind::along_steps) {
    const std::int64_t reach = (of.step_count - 1) * plan.steps[0].source_stride;
    for (const byte_range& cell : plan.cell_ranges) {
      for (const place& row : rows) {
        lister.add(row.source + cell.begin + std::min<std::int64_t>(reach, 0),
                   row.source + cell.end + std::max<std::int64_t>(reach, 0));
      }
    }
    return lister.close();
  }
  const std::int64_t cell_bytes = plan.cell_source_bytes();
  for (std::int64_t step = 0; step < of.step_count; ++step) {
    const std::int64_t at = of.steps[step].source;
    if (plan.prefetch == prefetch_kind::along_rows) {
      lister.add(at + rows.front().source, at + rows.back().source + cell_bytes);
    } else {
      for (const place& row : rows) lister.add(at + row.source, at + row.source + cell_bytes);
    }
  }
  return lister.close();
}

}  // namespace restride::detail::cpu
