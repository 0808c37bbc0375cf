#pragma once

#include <array>
#include <vector>

#include "plan/copy/gpu/tile_geometry.hpp"
#include "plan/profile/profile.hpp"

namespace restride::detail::gpu {

/// An order in which tiles get their block numbers, and so run. profile.hpp names the terms of its
/// cost.
struct tile_walk {
  std::vector<int> axes;  ///< Those that have more than one tile, the fastest first.
  std::array<double, walk_term_count> terms{};
  double cost = 0;
};

/// The walks that carry on the runs of one side or the other at each step, the cheapest first.
/// There is at least one.
std::vector<tile_walk> rank_walks(const tiling_problem& tiling, const tile_extents& extents,
                                  const tile_geometry& geometry);

}  // namespace restride::detail::gpu
