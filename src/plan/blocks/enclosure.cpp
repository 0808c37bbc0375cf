// An offset is a number whose digits are indices, and its last digit is a byte of an element. Each
// axis of the part steps some digits. Where one would carry, its axis is merged with the next outer
// one, and of such a group only the outermost axis is cut.

#include "plan/blocks/enclosure.hpp"

#include <cstdlib>
#include <numeric>
#include <vector>

namespace restride::detail {
namespace {

struct axis_run {
  int outermost;  ///< The whole's rank stands for the bytes of an element.
  std::int64_t stride;
  std::int64_t extent;
  std::int64_t low = 0;   ///< The lowest digit that the part has.
  std::int64_t span = 0;  ///< From there to its highest.
  std::int64_t step = 0;

  [[nodiscard]] std::int64_t digit_of(std::int64_t offset) const {
    return std::abs(offset) / stride % extent;
  }
  void measure(const layout& part) {
    low = digit_of(part.footprint().begin);
    span = step = 0;
    for (int axis = 0; axis <= part.rank(); ++axis) {
      const bool is_bytes = axis == part.rank();
      const std::int64_t steps = (is_bytes ? part.dtype().size() : part.extent(axis)) - 1;
      const std::int64_t digit = steps == 0 ? 0 : digit_of(is_bytes ? 1 : part.stride(axis));
      span += steps * digit;
      step = std::gcd(step, digit);
    }
  }
};

/// The innermost first. An extent of 1 holds no digit, so a byte's own step skips such axes.
std::vector<axis_run> runs_without_carries(const layout& whole, const layout& part) {
  std::vector<axis_run> runs{{whole.rank(), 1, whole.dtype().size()}};
  for (int axis = whole.rank() - 1;; --axis) {
    axis_run& last = runs.back();
    last.measure(part);
    if (axis < 0) return runs;
    if (last.low + last.span < last.extent) {
      runs.push_back({axis, last.stride * last.extent, whole.extent(axis)});
    } else {
      last.outermost = axis;
      last.extent *= whole.extent(axis);
    }
  }
}

}  // namespace

enclosure enclose(const layout& whole, const layout& part) {
  slices box{std::vector(whole.rank(), 0), whole.shape(), std::vector(whole.rank(), 1)};
  dims strides = std::vector(part.rank(), 0);
  std::int64_t offset = 0;
  std::int64_t stride_in_box = 1;
  for (const axis_run& run : runs_without_carries(whole, part)) {
    const int cut = run.outermost;
    const bool is_bytes = cut == whole.rank();
    const std::int64_t inside = is_bytes ? run.extent : run.extent / whole.extent(cut);
    const std::int64_t step = inside == 1 && run.step != 0 ? run.step : 1;
    const std::int64_t count = (run.low % inside + run.span) / inside / step + 1;
    if (!is_bytes) {
      box.first[cut] = run.low / inside;
      box.count[cut] = count;
      box.step[cut] = step;
    }
    offset += run.low % inside * stride_in_box;
    for (int axis = 0; axis < part.rank(); ++axis) {
      if (part.extent(axis) > 1)
        strides[axis] += run.digit_of(part.stride(axis)) / step * stride_in_box;
    }
    stride_in_box *= count * inside;
  }
  for (int axis = 0; axis < part.rank(); ++axis) {
    if (part.stride(axis) >= 0) continue;
    offset += (part.extent(axis) - 1) * strides[axis];
    strides[axis] = -strides[axis];
  }
  return {box, {whole.dtype(), box.count}, {part.dtype(), part.shape(), strides, offset}};
}

}  // namespace restride::detail
