#pragma once

#include <vector>

#include "plan/gpu/tile_geometry.hpp"

namespace restride::detail::gpu {

/// A run that ends within a cache line shares that line with the next tile along some axis. The
/// line crosses from DRAM once only if that tile runs soon after, so such axes are walked first.
/// Returns them, the fastest first.
std::vector<int> walk_to_neighbours(const tiling_problem& tiling, const tile_extents& extents,
                                    const tile_geometry& geometry);

}  // namespace restride::detail::gpu
