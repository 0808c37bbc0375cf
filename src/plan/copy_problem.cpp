#include "plan/copy_problem.hpp"

#include <fmt/core.h>

namespace restride::detail {
namespace {

std::string describe_operation(const copy_problem& problem) {
  const element_operation& operation = problem.operation;
  if (operation.is_move()) return fmt::format("move {}-byte units", operation.source.size());
  std::string text =
      fmt::format("convert {} to {}", operation.source.name(), operation.destination.name());
  if (operation.rounding == rounding::zero) text += ", truncating";
  if (operation.affine) {
    text += fmt::format(", scale and bias in float{}", operation.affine_in_float64 ? 64 : 32);
  }
  if (!problem.channels.empty())
    text += fmt::format(" from a table of {}", problem.channels.size());
  return text;
}

}  // namespace

std::int64_t copy_problem::element_count() const {
  std::int64_t count = 1;
  for (const copy_axis& axis : axes) count *= axis.extent;
  return count;
}

byte_range copy_problem::source_footprint() const {
  byte_range range{0, operation.source.size()};
  for (const copy_axis& axis : axes) {
    const std::int64_t reach = (axis.extent - 1) * axis.source_stride;
    (reach < 0 ? range.begin : range.end) += reach;
  }
  return range;
}

std::string describe(const copy_problem& problem) {
  dims extents;
  dims source_strides;
  dims destination_strides;
  for (auto axis = problem.axes.rbegin(); axis != problem.axes.rend(); ++axis) {
    extents.push_back(axis->extent);
    source_strides.push_back(axis->source_stride);
    destination_strides.push_back(axis->destination_stride);
  }
  return fmt::format("{}: shape {}, source strides {}, destination strides {}",
                     describe_operation(problem), extents.to_string(), source_strides.to_string(),
                     destination_strides.to_string());
}

}  // namespace restride::detail
