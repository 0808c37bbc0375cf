#pragma once

#include <array>

#include "plan/gpu/tile_geometry.hpp"

namespace restride::detail::gpu {

/// A run that ends within a cache line shares that line with the next tile along some axis. The
/// line crosses from DRAM once only if that tile runs soon after, so such axes are walked first.
struct neighbour_walk {
  std::array<int, 4> axes{};  ///< The fastest first.
  int count = 0;
  /// The share of the destination's run ends whose neighbour still comes too late, or never.
  double far_in_destination = 1;
};

neighbour_walk walk_to_neighbours(const tiling_problem& tiling, const tile_extents& extents,
                                  const tile_geometry& geometry);

}  // namespace restride::detail::gpu
