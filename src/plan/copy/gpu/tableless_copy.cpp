#include "plan/copy/gpu/tableless_copy.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "plan/common/simplify.hpp"
#include "plan/copy/boxes.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

i64 alignment_of(const std::vector<copy_axis>& axes, stride_member stride, i64 bits) {
  for (const copy_axis& axis : axes) bits |= axis.*stride;
  return lowest_bit(bits);
}

template <class Order>
double pieces_of_box(const std::vector<copy_axis>& axes, stride_member side, const Order& order,
                     i64 start, i64 size, const box_extents& extents, i64 bytes) {
  auto run_bytes = static_cast<double>(size);
  double runs = 1;
  i64 starts = start | bytes;
  for (std::size_t place = 0; place < axes.size(); ++place) {
    const std::size_t i = order(place);
    const i64 stride = std::abs(axes[i].*side);
    if (extents[i] > 1 && static_cast<double>(stride - bytes) < run_bytes) {
      run_bytes += static_cast<double>(stride) * (extents[i] - 1);
    } else {
      runs *= extents[i];
      starts |= stride;
    }
  }
  return runs * pieces_of_run(run_bytes, lowest_bit(starts), bytes);
}

}  // namespace

tableless_copy::tableless_copy(const copy_problem& problem, std::vector<copy_axis> box_axes,
                               i64 source_offset, i64 destination_offset, i64 channel_offset)
    : operation{problem.operation},
      axes{std::move(box_axes)},
      source{source_offset},
      destination{destination_offset},
      first_channel{channel_offset},
      channels{std::ssize(problem.channels)} {
  source_alignment =
      alignment_of(axes, &copy_axis::source_stride, source | operation.source.size());
  destination_alignment = alignment_of(axes, &copy_axis::destination_stride,
                                       destination | operation.destination.size());
  const i64 unit = std::min(source_alignment, destination_alignment);
  if (operation.is_move() && unit < operation.source.size()) {
    axes = with_narrower_unit({operation, std::move(axes)}, unit).axes;
    operation = move_of(unit);
  }
  source_size = operation.source.size();
  destination_size = operation.destination.size();
  source_reach = {0, source_size};

  bool is_dense = true;
  for (const copy_axis& axis : axes) {
    is_dense = is_dense && axis.destination_stride == elements * destination_size;
    dense_axes += is_dense ? 1 : 0;
    elements *= axis.extent;
    const i64 reach = (axis.extent - 1) * axis.source_stride;
    (reach < 0 ? source_reach.begin : source_reach.end) += reach;
  }
  const std::span order{source_order.data(), axes.size()};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int i) { return std::abs(axes[i].source_stride); });
}

box_extents tableless_copy::neighbours(double count) const {
  box_extents extents{};
  for (std::size_t i = 0; i < axes.size(); ++i) extents[i] = take_along(axes[i], count);
  return extents;
}

double tableless_copy::source_pieces(const box_extents& box, i64 bytes) const {
  return pieces_of_box(
      axes, &copy_axis::source_stride, [&](std::size_t place) { return source_order[place]; },
      source, source_size, box, bytes);
}

double tableless_copy::destination_pieces(const box_extents& box, i64 bytes) const {
  return pieces_of_box(axes, &copy_axis::destination_stride, std::identity{}, destination,
                       destination_size, box, bytes);
}

bool fits_one_launch(std::span<const copy_axis> axes, const device_traits& traits) {
  // What is left of 32 bits is for rounding both ends to whole vectors, and for a narrower unit.
  constexpr i64 most_bytes = (i64{1} << 31) - 4096;
  i64 elements = 1;
  i64 source_bytes = 0;
  i64 destination_bytes = 0;
  int rank = 0;
  for (const copy_axis& axis : axes) {
    rank += axis.extent > 1 ? 1 : 0;
    elements *= axis.extent;
    source_bytes += (axis.extent - 1) * std::abs(axis.source_stride);
    destination_bytes += (axis.extent - 1) * axis.destination_stride;
  }
  return rank <= most_tableless_axes && elements <= traits.max_launch_items &&
         std::max(source_bytes, destination_bytes) <= most_bytes;
}

axis_group encode_group(std::span<const copy_axis> axes) {
  axis_group group{};
  copy_axis before{};
  i64 earlier = 1;
  for (const copy_axis& axis : axes) {
    const auto step = [&](stride_member side) {
      return static_cast<u32>(axis.*side - before.extent * before.*side);
    };
    group.axes[group.rank++] = {
        divisor_of(earlier),
        {{step(&copy_axis::source_stride), step(&copy_axis::destination_stride),
          step(&copy_axis::channel_stride)}},
        0};
    earlier *= axis.extent;
    before = axis;
  }
  // Both kernels ask where the first axis ends, even if there is no second.
  if (group.rank == 1) group.axes[1].by_earlier_axes = divisor_of(earlier);
  return group;
}

tableless_args encode_common(const tableless_copy& copy, u32 affine) {
  tableless_args args{};
  args.source_base = (copy.source + copy.source_reach.begin) & -SECTOR_BYTES;
  args.destination_base = copy.destination & -SECTOR_BYTES;
  args.element = encode(copy.operation);
  if (copy.channels != 0) {
    args.element.affine = affine;
    args.element.last_channel = static_cast<u32>(copy.channels - 1);
  }
  args.first = {{static_cast<u32>(copy.source - args.source_base),
                 static_cast<u32>(copy.destination - args.destination_base),
                 static_cast<u32>(copy.first_channel)}};
  return args;
}

}  // namespace restride::detail::gpu
