#include "plan/stats/stats_problem.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

namespace restride::detail {
namespace {

void merge_neighbours(std::vector<source_axis>& axes) {
  std::size_t count = 0;
  for (const source_axis axis : axes) {
    std::int64_t span = 0;
    if (count > 0 &&
        !__builtin_mul_overflow(axes[count - 1].extent, axes[count - 1].stride, &span) &&
        span == axis.stride) {
      axes[count - 1].extent *= axis.extent;
    } else {
      axes[count++] = axis;
    }
  }
  axes.resize(count);
}

}  // namespace

std::int64_t product_of_extents(const std::vector<source_axis>& axes) {
  std::int64_t product = 1;
  for (const source_axis& axis : axes) product *= axis.extent;
  return product;
}

std::int64_t stats_problem::results() const {
  return product_of_extents(kept);
}

std::int64_t stats_problem::depth() const {
  return product_of_extents(reduced);
}

stats_problem simplify_stats(const layout& source, const axis_set& reduced) {
  stats_problem problem{.type = source.dtype()};
  const bool is_empty = source.size() == 0;
  for (int i = source.rank() - 1; i >= 0; --i) {
    const source_axis axis{source.shape()[i], is_empty ? 0 : source.strides()[i]};
    if (axis.extent == 1 || (is_empty && reduced[i])) continue;
    if (!reduced[i]) {
      problem.kept.push_back(axis);
    } else if (axis.stride == 0) {
      problem.repeats *= axis.extent;
    } else {
      problem.shift += std::min<std::int64_t>(axis.stride, 0) * (axis.extent - 1);
      problem.reduced.push_back({axis.extent, std::abs(axis.stride)});
    }
  }
  if (is_empty) {
    problem.reduced = {{0, source.dtype().size()}};
  } else {
    const byte_range bytes = source.footprint();
    problem.footprint = {bytes.begin - source.offset(), bytes.end - source.offset()};
  }
  std::ranges::stable_sort(problem.reduced, {}, &source_axis::stride);
  merge_neighbours(problem.reduced);
  merge_neighbours(problem.kept);
  return problem;
}

std::int64_t channel_axis::result_of(std::int64_t group, std::int64_t channel) const {
  const std::int64_t index = reversed ? axis.extent - 1 - channel : channel;
  return group + (group / result_step * (axis.extent - 1) + index) * result_step;
}

channel_axis innermost_kept(const stats_problem& problem) {
  if (problem.kept.empty()) return {};
  const auto inner = std::ranges::min_element(problem.kept, {}, [](const source_axis& axis) {
    return axis.stride == 0 ? std::numeric_limits<std::int64_t>::max() : std::abs(axis.stride);
  });
  channel_axis channels{.axis = {inner->extent, std::abs(inner->stride)},
                        .reversed = inner->stride < 0,
                        .shift = std::min<std::int64_t>(inner->stride, 0) * (inner->extent - 1),
                        .others = {problem.kept.begin(), inner}};
  channels.result_step = product_of_extents(channels.others);
  channels.others.insert(channels.others.end(), inner + 1, problem.kept.end());
  return channels;
}

}  // namespace restride::detail
