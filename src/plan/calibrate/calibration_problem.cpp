#include "plan/calibrate/calibration_problem.hpp"

#include <algorithm>
#include <cstdlib>

#include "plan/common/simplify.hpp"

namespace restride::detail {
namespace {

/// Shorter columns cost more to start than a longer axis does to step along.
constexpr std::int64_t fewest_columns = 16;

bool continues_in_all(const calibration_axis& inner, const calibration_axis& outer) {
  return std::ranges::equal(
      inner.strides, outer.strides,
      [&](std::int64_t step, std::int64_t next) { return step * inner.extent == next; });
}

std::int64_t frames_along(const calibration_axis& axis) {
  const auto is_zero = [](std::int64_t stride) { return stride == 0; };
  return std::all_of(axis.strides.begin() + 2, axis.strides.end(), is_zero) ? axis.extent : 0;
}

}  // namespace

calibration_problem simplify_calibration(const layout& source, const layout& destination,
                                         std::span<const std::optional<layout>> arrays,
                                         const copy_options& options) {
  calibration_problem problem{operation_for(source.dtype(), destination.dtype(), options)};
  problem.has_bias = options.calibration->bias.index() + options.calibration->mean.index() != 0;
  std::vector<calibration_axis> all;
  all.reserve(source.rank());
  for (int axis = 0; axis < source.rank(); ++axis)
    all.push_back({source.extent(axis), {source.stride(axis), destination.stride(axis)}});
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const std::optional<layout>& array = arrays[i];
    if (!array) continue;
    problem.arrays.at(i) = array->dtype();
    for (int axis = 0; axis < source.rank(); ++axis)
      all[axis].strides.at(2 + i) = array->stride(axis);
  }
  std::ranges::sort(all, {},
                    [](const calibration_axis& axis) { return std::abs(axis.strides[1]); });

  std::vector<calibration_axis>& axes = problem.axes;
  for (const calibration_axis& axis : all) {
    if (axis.extent == 1) continue;
    if (!axes.empty() && continues_in_all(axes.back(), axis)) {
      axes.back().extent *= axis.extent;
    } else {
      axes.push_back(axis);
    }
  }
  if (axes.empty()) axes.emplace_back();
  const auto columns = std::ranges::find_if(
      axes, [](const calibration_axis& axis) { return axis.extent >= fewest_columns; });
  if (columns != axes.end()) std::rotate(axes.begin(), columns, columns + 1);
  axes.emplace_back();
  const auto frames = std::ranges::max_element(axes.begin() + 1, axes.end(), {}, frames_along);
  std::rotate(axes.begin() + 1, frames, frames + 1);
  if (axes.size() > 2 && axes.back().extent == 1) axes.pop_back();
  return problem;
}

}  // namespace restride::detail
