#include "plan/gpu/walk.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "plan/gpu/neighbours.hpp"
#include "plan/gpu/tile_tables.hpp"

namespace restride::detail::gpu {

std::vector<walk_step> order_tiles(const tiling_problem& tiling, const tile_choice& choice) {
  const tile_geometry geometry = measure_tile(tiling, choice.extents);
  const auto step_along = [&](int index) -> walk_step {
    const copy_axis& axis = tiling.problem.axes[index];
    const axis_cut cut = geometry.cut(tiling.problem, choice.extents, index);
    return {{cut.tiles, axis.source_stride * cut.step, axis.destination_stride * cut.step,
             axis.channel_stride * cut.step},
            edge_bit(tiling.problem, choice.extents, geometry, index),
            index == geometry.overlap_axis};
  };
  std::vector<int> first;
  if (choice.order == walk_order::neighbours_first)
    first = walk_to_neighbours(tiling, choice.extents, geometry);

  std::vector<walk_step> steps;
  std::ranges::transform(first, std::back_inserter(steps), step_along);
  for (int index = 0; index < std::ssize(choice.extents); ++index) {
    const bool is_whole = choice.extents[index] == tiling.problem.axes[index].extent;
    if (!is_whole && std::ranges::find(first, index) == first.end())
      steps.push_back(step_along(index));
  }
  if (choice.order == walk_order::smallest_stride) {
    std::ranges::stable_sort(steps, {}, [](const walk_step& step) {
      return std::min(std::abs(step.axis.source_stride), step.axis.destination_stride);
    });
  }
  return steps;
}

kernels::walk_axis encode(const walk_step& step) {
  using kernels::u16, kernels::u32, kernels::u64;
  const auto count = static_cast<u64>(step.axis.extent);
  // Granlund and Montgomery's division by an invariant integer, with the multiplier's top bit
  // replaced by an addition.
  const auto shift = static_cast<u16>(std::bit_width(count - 1));
  const u64 multiplier = ((((u64{1} << shift) - count) << 32) / count) + 1;
  return {.source_step = step.axis.source_stride,
          .destination_step = step.axis.destination_stride,
          .count = static_cast<u32>(count),
          .multiplier = static_cast<u32>(multiplier),
          .channel_step = static_cast<u32>(step.axis.channel_stride),
          .shift = shift,
          .edge = step.edge,
          .overlaps = static_cast<kernels::u8>(step.overlaps)};
}

}  // namespace restride::detail::gpu
