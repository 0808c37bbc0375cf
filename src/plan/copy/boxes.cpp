#include "plan/copy/boxes.hpp"

#include <cstdlib>
#include <tuple>

namespace restride::detail {
namespace {

/// The elements of a box that follow each other in some order, and the axis that cuts them short.
struct run {
  std::int64_t length = 1;
  std::int64_t open_axis = -1;
};

run run_in(const dims& order, const dims& extents, const dims& box_extents) {
  run result;
  for (const std::int64_t axis : order) {
    result.length *= box_extents[axis];
    if (box_extents[axis] < extents[axis]) {
      result.open_axis = axis;
      break;
    }
  }
  return result;
}

}  // namespace

dims extents_of(const copy_problem& problem) {
  dims extents;
  for (const copy_axis& axis : problem.axes) extents.push_back(axis.extent);
  return extents;
}

dims innermost_first(const copy_problem& problem, stride_member stride) {
  dims order;
  for (std::int64_t i = 0; i < std::ssize(problem.axes); ++i) order.push_back(i);
  std::ranges::sort(order, {}, [&](std::int64_t axis) {
    const std::int64_t step = problem.axes[axis].*stride;
    return std::tuple{step == 0, std::abs(step), axis};
  });
  return order;
}

dims choose_box(const dims& extents, const dims& favoured, const dims& other, std::int64_t capacity,
                std::int64_t favour) {
  dims chosen = extents;
  std::ranges::fill(chosen, 1);
  for (std::int64_t volume = 1;;) {
    const run first = run_in(favoured, extents, chosen);
    const run second = run_in(other, extents, chosen);
    const std::int64_t axis = (first.length <= second.length * favour ? first : second).open_axis;
    if (axis < 0) return chosen;

    // Doubling keeps the boxes' origins aligned.
    const std::int64_t grown = std::min(2 * chosen[axis], extents[axis]);
    volume = volume / chosen[axis] * grown;
    if (volume > capacity) return chosen;
    chosen[axis] = grown;
  }
}

}  // namespace restride::detail
