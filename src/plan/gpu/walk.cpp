#include "plan/gpu/walk.hpp"

#include <bit>

#include "plan/gpu/tile_tables.hpp"
#include "plan/gpu/walk_cost.hpp"

namespace restride::detail::gpu {

std::vector<walk_step> order_tiles(const tiling_problem& tiling, const tile_choice& choice) {
  const tile_geometry geometry = measure_tile(tiling, choice.extents);
  const std::vector<tile_walk> walks = rank_walks(tiling, choice.extents, geometry);
  std::vector<walk_step> steps;
  for (const int index : walks.at(choice.walk).axes) {
    const copy_axis& axis = tiling.problem.axes[index];
    const axis_cut cut = geometry.cut(tiling.problem, choice.extents, index);
    steps.push_back({{cut.tiles, axis.source_stride * cut.step, axis.destination_stride * cut.step,
                      axis.channel_stride * cut.step},
                     edge_bit(tiling.problem, choice.extents, geometry, index),
                     index == geometry.overlap_axis});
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
