#include "plan/copy/split_copy.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "plan/common/simplify.hpp"

namespace restride::detail {
namespace {

side converting_side(const element_operation& operation, side plain) {
  const std::int64_t growth = operation.destination.size() - operation.source.size();
  if (growth == 0) return plain == side::source ? side::destination : side::source;
  return growth < 0 ? side::source : side::destination;
}

}  // namespace

std::int64_t buffered_size(const element_operation& operation) {
  return std::min(operation.source.size(), operation.destination.size());
}

split_copy split(const copy_problem& problem, const box& part, side plain) {
  const bool pack_converts = converting_side(problem.operation, plain) == side::source;
  const stride_member plain_stride =
      plain == side::source ? &copy_axis::source_stride : &copy_axis::destination_stride;

  split_copy result;
  result.buffer_bytes = buffered_size(problem.operation);
  std::vector<copy_axis> pack_axes;
  std::vector<copy_axis> unpack_axes;
  for (const std::int64_t i : innermost_first(problem, plain_stride)) {
    const copy_axis& axis = problem.axes[i];
    const std::int64_t extent = part.extents[i];
    const std::int64_t pack_channels = pack_converts ? axis.channel_stride : 0;
    std::int64_t stride = 0;  // What the source only repeats is buffered once.
    if (axis.source_stride != 0 || pack_channels != 0) {
      stride = axis.*plain_stride < 0 ? -result.buffer_bytes : result.buffer_bytes;
      if (stride < 0) result.buffer_origin -= (extent - 1) * stride;
      result.buffer_bytes *= extent;
      pack_axes.push_back({extent, axis.source_stride, stride, pack_channels});
    }
    unpack_axes.push_back(
        {extent, stride, axis.destination_stride, axis.channel_stride - pack_channels});
  }

  const auto step = [&](std::vector<copy_axis> axes, bool converts) {
    if (!converts) return simplify_axes(move_of(buffered_size(problem.operation)), std::move(axes));
    const std::span channels = problem.channels.empty() ? std::span{&problem.only_channel, 1}
                                                        : std::span{problem.channels};
    return simplify_axes(problem.operation, std::move(axes), channels,
                         offset_of(problem, part.origin, &copy_axis::channel_stride));
  };
  result.pack = step(std::move(pack_axes), pack_converts);
  result.unpack = step(std::move(unpack_axes), !pack_converts);
  return result;
}

}  // namespace restride::detail
