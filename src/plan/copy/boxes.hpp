#pragma once

// Cutting a copy's index space into boxes. Each `dims` here has one entry per axis of the problem.

#include <algorithm>
#include <cstdint>

#include "plan/common/copy_problem.hpp"

namespace restride::detail {

/// One of the three strides of an axis.
using stride_member = std::int64_t copy_axis::*;

dims extents_of(const copy_problem& problem);

/// The axes from the shortest stride to the longest. Those that do not move come last.
dims innermost_first(const copy_problem& problem, stride_member stride);

/// Extents of a box of at most `capacity` elements that has long runs in two orders of the axes.
/// Those in the `favoured` order are made `favour` times as long as the others.
dims choose_box(const dims& extents, const dims& favoured, const dims& other, std::int64_t capacity,
                std::int64_t favour);

[[nodiscard]] inline std::int64_t offset_of(const copy_problem& problem, const dims& index,
                                            stride_member stride) {
  std::int64_t offset = 0;
  for (int i = 0; i < index.size(); ++i) offset += index[i] * (problem.axes[i].*stride);
  return offset;
}

struct box {
  dims origin;
  dims extents;
};

/// Visits each box, stepping along the axes in `order`. Boxes at the far edges are cut short.
template <class Visit>
void for_each_box(const dims& extents, const dims& box_extents, const dims& order, Visit visit) {
  box current{extents, box_extents};
  std::ranges::fill(current.origin, 0);
  const auto advance = [&](std::int64_t axis) {
    std::int64_t& origin = current.origin[axis];
    origin += current.extents[axis];
    if (origin == extents[axis]) origin = 0;
    current.extents[axis] = std::min(box_extents[axis], extents[axis] - origin);
    return origin != 0;
  };
  for (bool more = true; more;) {
    visit(static_cast<const box&>(current));
    more = false;
    for (int i = 0; i < order.size() && !more; ++i) more = advance(order[i]);
  }
}

}  // namespace restride::detail
