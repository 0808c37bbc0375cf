#include "backend/cpu/source_lines.hpp"

#include <algorithm>
#include <span>

namespace restride::detail::cpu {
namespace {

/// Collects the lines of ranges of bytes, joining each range to the one before if they meet.
class line_lister {
 public:
  line_lister(const std::byte* base, line_range* ranges)
      : base_{base}, ranges_{ranges}, next_{ranges} {}

  void add(std::int64_t begin, std::int64_t end) {
    if (open_.begin < open_.end && begin <= open_.end && end >= open_.begin) {
      open_ = {std::min(begin, open_.begin), std::max(end, open_.end)};
    } else {
      close();
      open_ = {begin, end};
    }
  }

  read_ahead spread_over(std::int64_t work) {
    close();
    return {{ranges_, next_}, lines_, work};
  }

 private:
  void close() {
    if (open_.begin == open_.end) return;
    const auto line_of = [&](std::int64_t at) {
      return reinterpret_cast<std::uintptr_t>(base_ + at) / line_bytes;
    };
    const auto count = static_cast<std::int64_t>(line_of(open_.end - 1) - line_of(open_.begin) + 1);
    *next_++ = {base_ + open_.begin, count};
    lines_ += count;
  }

  const std::byte* base_;
  line_range* ranges_;
  line_range* next_;
  std::int64_t lines_ = 0;
  byte_range open_{};
};

std::int64_t most_ranges(const cpu_plan& plan) {
  switch (plan.prefetch) {
    case prefetch_kind::along_steps:
      return plan.tile_rows * std::ssize(plan.cell_ranges);
    case prefetch_kind::along_rows:
      return plan.most_tile_steps();
    case prefetch_kind::each_cell:
      return plan.tile_rows * plan.most_tile_steps();
    default:
      return 0;
  }
}

}  // namespace

source_lines::source_lines(const copy_job& job) : job_{job}, ranges_{most_ranges(job.plan)} {}

read_ahead source_lines::of(const tile& next, std::int64_t work) {
  const cpu_plan& plan = job_.plan;
  const std::span<const place> rows{next.rows, static_cast<std::size_t>(next.row_count)};
  const std::int64_t cell_bytes = plan.cell_source_bytes();
  line_lister lister{job_.source + next.origin.source, ranges_.data()};
  if (plan.prefetch == prefetch_kind::along_steps) {
    const std::int64_t reach = (next.step_count - 1) * plan.steps[0].source_stride;
    for (const byte_range& cell : plan.cell_ranges) {
      for (const place& row : rows) {
        lister.add(row.source + cell.begin + std::min<std::int64_t>(reach, 0),
                   row.source + cell.end + std::max<std::int64_t>(reach, 0));
      }
    }
  } else if (plan.prefetch == prefetch_kind::along_rows) {
    const byte_range run{rows.front().source, rows.back().source + cell_bytes};
    for (const place& step : std::span{next.steps, next.steps + next.step_count}) {
      lister.add(step.source + run.begin, step.source + run.end);
    }
  } else if (plan.prefetch == prefetch_kind::each_cell) {
    for (const place& step : std::span{next.steps, next.steps + next.step_count}) {
      for (const place& row : rows) {
        lister.add(step.source + row.source, step.source + row.source + cell_bytes);
      }
    }
  }
  return lister.spread_over(work);
}

}  // namespace restride::detail::cpu
