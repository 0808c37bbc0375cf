#include "plan/gpu/walk.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "plan/gpu/tile_tables.hpp"

namespace restride::detail::gpu {

std::vector<walk_step> order_tiles(const tiling_problem& tiling, const tile_choice& choice) {
  std::vector<walk_step> steps;
  for (std::size_t index = 0; index < choice.extents.size(); ++index) {
    const copy_axis& axis = tiling.problem.axes[index];
    const std::int64_t extent = choice.extents[index];
    if (extent == axis.extent) continue;
    steps.push_back({{divide_up(axis.extent, extent), axis.source_stride * extent,
                      axis.destination_stride * extent, axis.channel_stride * extent},
                     edge_bit(tiling.problem, choice.extents, index)});
  }
  if (steps.empty() || choice.order == walk_order::destination) return steps;

  const auto source_distance = [](const walk_step& s) { return std::abs(s.axis.source_stride); };
  const auto shorter_distance = [&](const walk_step& s) {
    return std::min(source_distance(s), s.axis.destination_stride);
  };
  if (choice.order == walk_order::source) {
    std::ranges::stable_sort(steps, {}, source_distance);
  } else if (choice.order == walk_order::smallest_stride) {
    std::ranges::stable_sort(steps, {}, shorter_distance);
  } else {
    std::ranges::stable_sort(steps.begin() + 1, steps.end(), {}, shorter_distance);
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
          .edge = step.edge};
}

}  // namespace restride::detail::gpu
