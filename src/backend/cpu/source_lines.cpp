#include "backend/cpu/source_lines.hpp"

#include <algorithm>
#include <cstdlib>

namespace restride::detail::cpu {
namespace {

/// Passes ranges on to `Take`, joining each to the one before if at most `gap` lies between.
template <class Take>
class range_joiner {
 public:
  range_joiner(std::int64_t gap, Take take) : gap_{gap}, take_{take} {}

  void add(std::int64_t begin, std::int64_t end) {
    if (is_open_ && begin <= open_.end + gap_ && end >= open_.begin - gap_) {
      open_ = {std::min(begin, open_.begin), std::max(end, open_.end)};
    } else {
      close();
      open_ = {begin, end};
      is_open_ = true;
    }
  }

  void close() {
    if (is_open_) take_(open_.begin, open_.end);
    is_open_ = false;
  }

 private:
  std::int64_t gap_;
  Take take_;
  byte_range open_{};
  bool is_open_ = false;
};

/// Writes the ranges at `end`, and moves it on.
auto joining_at(byte_range*& end, std::int64_t gap) {
  return range_joiner{gap, [&end](std::int64_t from, std::int64_t to) { *end++ = {from, to}; }};
}

/// Bundles runs of nearly equal length, and the last few of them in a bundle of their own.
class line_bundler {
 public:
  explicit line_bundler(std::vector<line_bundle>& bundles) : bundles_{bundles} { bundles.clear(); }

  void add(const std::byte* first, std::int64_t bytes) {
    const auto into_line = reinterpret_cast<std::uintptr_t>(first) % line_bytes;
    const auto lines = static_cast<std::int64_t>((into_line + bytes - 1) / line_bytes + 1);
    if (waiting_ != 0 && std::abs(lines - lines_) > 1) close_bundle();
    if (waiting_ == 0) bundles_.emplace_back();
    lines_ = waiting_ == 0 ? lines : std::max(lines_, lines);
    bundles_.back().first[waiting_++] = first;
    if (waiting_ == line_bundle::runs) close_bundle();
  }

  read_ahead spread_over(std::int64_t work) {
    if (waiting_ != 0) close_bundle();
    return {bundles_, turns_, work};
  }

 private:
  /// Spare places take further lines of each run, or else repeat one.
  void close_bundle() {
    line_bundle& bundle = bundles_.back();
    const std::int64_t lines_in_turn = std::min<std::int64_t>(line_bundle::runs / waiting_, lines_);
    for (int i = waiting_; i < line_bundle::runs; ++i) {
      const bool goes_further = i < waiting_ * lines_in_turn;
      bundle.first[i] = bundle.first[i - waiting_] + (goes_further ? line_bytes : 0);
    }
    const std::int64_t turns = divide_up(lines_, lines_in_turn);
    bundle.stride = lines_in_turn * line_bytes;
    bundle.end = turns * bundle.stride;
    turns_ += turns;
    waiting_ = 0;
  }

  std::vector<line_bundle>& bundles_;
  int waiting_ = 0;  ///< How many runs the last bundle has, unless it is complete.
  std::int64_t lines_ = 0;
  std::int64_t turns_ = 0;
};

std::int64_t most_row_ranges(const cpu_plan& plan) {
  return std::ssize(plan.cell_ranges) * (plan.tile_rows / plan.segment_rows + 2);
}

}  // namespace

source_lines::source_lines(const copy_job& job)
    : job_{job},
      plan_{job.plan},
      step_spans_{plan_.prefetches ? plan_.most_tile_steps() : 0},
      row_ranges_{plan_.prefetches ? most_row_ranges(plan_) : 0} {}

std::span<const byte_range> source_lines::step_spans_of(const tile& next) {
  const std::int64_t count = next.step_count;
  const listing wanted{next.listed_steps.axes, next.listed_steps.first, count};
  if (wanted == spanned_steps_) return {step_spans_.data(), step_spans_end_};
  spanned_steps_ = wanted;
  step_spans_end_ = step_spans_.data();
  auto spans = joining_at(step_spans_end_, plan_.near_step_bytes);
  if (plan_.even_steps && source_distance(plan_.steps[0]) <= plan_.near_step_bytes) {
    const std::int64_t reach = (count - 1) * plan_.steps[0].source_stride;
    *step_spans_end_++ = {std::min<std::int64_t>(reach, 0), std::max<std::int64_t>(reach, 0)};
    return {step_spans_.data(), step_spans_end_};
  }
  for (std::int64_t first = 0; first < std::min(plan_.near_step_period, count); ++first) {
    for (std::int64_t step = first; step < count; step += plan_.near_step_period) {
      const std::int64_t source =
          plan_.even_steps ? step * plan_.steps[0].source_stride : next.steps[step].source;
      spans.add(source, source);
    }
  }
  spans.close();
  return {step_spans_.data(), step_spans_end_};
}

std::span<const byte_range> source_lines::row_ranges_of(const tile& next) {
  byte_range* end = row_ranges_.data();
  auto ranges = joining_at(end, line_bytes);
  for (const byte_range& cell : plan_.cell_ranges) {
    for_each_segment(plan_, next, {0, next.row_count}, [&](part rows) {
      ranges.add(next.rows[rows.first].source + cell.begin,
                 next.rows[rows.first + rows.count - 1].source + cell.end);
    });
  }
  ranges.close();
  return {row_ranges_.data(), end};
}

read_ahead source_lines::of(const tile& next, std::int64_t work) {
  const std::span<const byte_range> ranges = row_ranges_of(next);
  line_bundler bundler{bundles_};
  range_joiner runs{0, [&](std::int64_t begin, std::int64_t end) {
                      bundler.add(job_.source + (next.origin.source + begin), end - begin);
                    }};
  for (const byte_range& span : step_spans_of(next)) {
    for (const byte_range& range : ranges) runs.add(span.begin + range.begin, span.end + range.end);
  }
  runs.close();
  return bundler.spread_over(work);
}

}  // namespace restride::detail::cpu
