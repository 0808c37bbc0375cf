#include "plan/common/simplify.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace restride::detail {
namespace {

constexpr std::int64_t widest_unit = 16;

bool needs_float64(dtype type) {
  return type.part() == dtype::float64 || (type.is_integer() && type.size() >= 4);
}

void turn_backward_axes(copy_problem& problem, std::int64_t& first_channel) {
  for (copy_axis& axis : problem.axes) {
    if (axis.destination_stride >= 0) continue;
    const std::int64_t last = axis.extent - 1;
    problem.source_shift += last * axis.source_stride;
    problem.destination_shift += last * axis.destination_stride;
    first_channel += last * axis.channel_stride;
    axis = {axis.extent, -axis.source_stride, -axis.destination_stride, -axis.channel_stride};
  }
}

/// Lays the entries out densely in the order of the axes, which makes their strides positive.
std::vector<std::int64_t> gather_channels(std::vector<copy_axis>& axes,
                                          std::span<const std::int64_t> channels,
                                          std::int64_t first_channel) {
  std::vector<std::int64_t> entries{first_channel};
  for (copy_axis& axis : axes) {
    if (axis.channel_stride == 0) continue;
    const std::int64_t inner = std::ssize(entries);
    for (std::int64_t i = inner; i < inner * axis.extent; ++i) {
      entries.push_back(entries[i - inner] + axis.channel_stride);
    }
    axis.channel_stride = inner;
  }
  for (std::int64_t& entry : entries) entry = channels[entry];
  return entries;
}

bool continues(const copy_axis& inner, const copy_axis& outer) {
  const auto follows = [&](std::int64_t copy_axis::* stride) {
    std::int64_t next = 0;
    return !__builtin_mul_overflow(inner.*stride, inner.extent, &next) && next == outer.*stride;
  };
  return follows(&copy_axis::source_stride) && follows(&copy_axis::destination_stride) &&
         follows(&copy_axis::channel_stride);
}

std::vector<copy_axis> merge_neighbours(const std::vector<copy_axis>& axes) {
  std::vector<copy_axis> merged;
  for (const copy_axis& axis : axes) {
    if (!merged.empty() && continues(merged.back(), axis)) {
      merged.back().extent *= axis.extent;
    } else {
      merged.push_back(axis);
    }
  }
  return merged;
}

/// Turns a move of single bytes into one of the widest unit.
void widen_unit(copy_problem& move) {
  std::int64_t unit = 1;
  if (!move.axes.empty() && move.axes[0].source_stride == 1 &&
      move.axes[0].destination_stride == 1) {
    const std::int64_t run = move.axes[0].extent;
    unit = std::gcd(run, widest_unit);
    move.axes[0] = {run / unit, unit, unit};
    if (run == unit) move.axes.erase(move.axes.begin());
  }
  move.operation = move_of(unit);
}

}  // namespace

element_operation move_of(std::int64_t size) {
  return {.source = dtype::opaque(size), .destination = dtype::opaque(size)};
}

element_operation operation_for(dtype source, dtype destination, const copy_options& options) {
  const bool affine = is_affine(options);
  if (source == destination && !affine) return move_of(source.size());
  return {
      .source = source.part(),
      .destination = source.is_complex() ? destination.part() : destination,
      .rounding = destination.is_integer() ? options.rounding : rounding::nearest,
      .affine = affine,
      .affine_in_float64 = affine && (needs_float64(source) || needs_float64(destination)),
      .has_late_values = options.late != nullptr,
  };
}

std::vector<std::int64_t> channel_table(dtype source, const copy_options& options) {
  std::vector<std::int64_t> table;
  for (std::int64_t channel = 0;
       channel < std::max(std::ssize(options.scale), std::ssize(options.bias)); ++channel) {
    table.push_back(channel);
    if (source.is_complex()) table.push_back(~channel);
  }
  return table;
}

copy_problem simplify_axes(const element_operation& operation, std::vector<copy_axis> axes,
                           std::span<const std::int64_t> channels, std::int64_t first_channel) {
  if (operation.is_move()) axes.push_back({operation.source.size(), 1, 1});
  std::erase_if(axes, [](const copy_axis& axis) { return axis.extent == 1; });

  copy_problem problem;
  problem.operation = operation;
  problem.axes = std::move(axes);
  turn_backward_axes(problem, first_channel);
  std::ranges::sort(problem.axes, {}, &copy_axis::destination_stride);
  if (!channels.empty()) problem.channels = gather_channels(problem.axes, channels, first_channel);
  if (problem.channels.size() == 1 && !operation.has_late_values)
    problem.only_channel = std::exchange(problem.channels, {})[0];
  problem.axes = merge_neighbours(problem.axes);
  if (operation.is_move()) widen_unit(problem);
  return problem;
}

copy_problem simplify(const layout& source, const layout& destination,
                      const copy_options& options) {
  const element_operation operation = operation_for(source.dtype(), destination.dtype(), options);
  const bool in_pairs = source.dtype().is_complex() && !operation.is_move();
  const bool has_table = needs_channel_table(source.dtype(), options);

  std::vector<copy_axis> axes;
  axes.reserve(source.rank() + 1);
  for (int i = 0; i < source.rank(); ++i) {
    axes.push_back({source.shape()[i], source.strides()[i], destination.strides()[i]});
  }
  if (options.scale.size() > 1 || options.bias.size() > 1) {
    const int axis = options.channel_axis.value_or(0);
    axes[axis < 0 ? axis + source.rank() : axis].channel_stride = in_pairs ? 2 : 1;
  }
  if (in_pairs) {
    axes.push_back({2, operation.source.size(), operation.destination.size(), has_table ? 1 : 0});
  }
  if (!has_table) return simplify_axes(operation, std::move(axes));
  return simplify_axes(operation, std::move(axes), channel_table(source.dtype(), options));
}

copy_problem with_narrower_unit(const copy_problem& move, std::int64_t unit) {
  const std::int64_t parts = move.operation.source.size() / unit;
  copy_problem narrow = move;
  narrow.operation = move_of(unit);
  if (parts > 1) narrow.axes.insert(narrow.axes.begin(), {parts, unit, unit});
  narrow.axes = merge_neighbours(narrow.axes);
  return narrow;
}

}  // namespace restride::detail
