#include "plan/packing/packing_problem.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/axis.hpp"
#include "plan/common/simplify.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail {

bool packing_problem::transposes() const {
  return axes[1].extent > 1 && std::abs(axes[1].number_stride) < std::abs(axes[0].number_stride);
}

packing_problem simplify_packing(bool packs, sample_format format, const layout& bytes,
                                 const layout& numbers, const copy_options& options) {
  const format_row& row = row_of(format);
  const dtype source = packs ? numbers.dtype() : type_of_samples(row);
  const dtype destination = packs ? type_of_samples(row) : numbers.dtype();
  packing_problem problem{packs, format, operation_for(source, destination, options)};
  problem.operation.source = source;
  problem.operation.destination = destination;
  if (needs_channel_table(source, options)) problem.channels = channel_table(source, options);

  std::vector<packing_axis> all;
  for (int axis = bytes.rank() - 1; axis >= 0; --axis) {
    const bool has_channels =
        problem.channels.size() > 1 &&
        axis == resolve_axis("pack", options.channel_axis.value_or(0), bytes.rank());
    if (all.empty() || numbers.extent(axis) > 1)
      all.push_back(
          {numbers.extent(axis), bytes.stride(axis), numbers.stride(axis), has_channels ? 1 : 0});
  }
  std::ranges::sort(all.begin() + 1, all.end(), {},
                    [](const packing_axis& axis) { return std::abs(axis.number_stride); });
  std::vector<packing_axis>& axes = problem.axes = {all[0]};
  for (const packing_axis& axis : std::span{all}.subspan(1)) {
    packing_axis& inner = axes.back();
    if (inner.extent == 1 && inner.byte_stride * row.group_bytes == axis.byte_stride) {
      inner = {axis.extent, inner.byte_stride, axis.number_stride, axis.channel_stride};
      continue;
    }
    const std::int64_t steps =
        axes.size() == 1 ? inner.extent / row.samples() * row.group_bytes : inner.extent;
    if (axis.byte_stride == steps * inner.byte_stride &&
        axis.number_stride == inner.extent * inner.number_stride &&
        axis.channel_stride + inner.channel_stride == 0) {
      inner.extent *= axis.extent;
    } else {
      axes.push_back(axis);
    }
  }
  axes.resize(std::max<std::size_t>(axes.size(), 2));
  return problem;
}

packing_tile choose_packing_tile(const packing_problem& problem, std::int64_t samples,
                                 std::int64_t fewest_rows) {
  const std::int64_t extent = problem.axes[0].extent;
  const std::int64_t rows =
      problem.transposes() ? std::min(fewest_rows, problem.axes[1].extent) : 1;
  const std::int64_t even = divide_up(extent, divide_up(extent, samples / rows));
  const std::int64_t columns = std::min(round_up(even, most_group_samples), extent);
  return {columns, std::clamp<std::int64_t>(samples / columns, 1, problem.axes[1].extent)};
}

}  // namespace restride::detail
