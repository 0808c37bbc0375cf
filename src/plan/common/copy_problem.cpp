#include "plan/common/copy_problem.hpp"

#include <fmt/core.h>

#include "platform/arithmetic.hpp"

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

bool copy_problem::is_one_run() const {
  const std::int64_t unit = operation.source.size();
  return operation.is_move() &&
         (axes.empty() || (axes.size() == 1 && axes[0].source_stride == unit &&
                           axes[0].destination_stride == unit));
}

std::vector<coefficient> copy_problem::coefficients(const copy_options& options) const {
  std::vector<coefficient> table;
  table.reserve(channels.size());
  for (const std::int64_t channel : channels) table.push_back(coefficient_at(options, channel));
  return table;
}

std::int64_t copy_problem::alignment(std::int64_t copy_axis::* stride, std::int64_t bits) const {
  for (const copy_axis& axis : axes) bits |= axis.*stride;
  return lowest_bit(bits);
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
