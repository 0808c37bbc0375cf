#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "plan/gpu/tile_geometry.hpp"
#include "plan/gpu/traits.hpp"

namespace restride::detail::gpu {

struct tile_choice {
  tile_extents extents;
  int threads = 0;
  std::size_t walk = 0;  ///< Its place in `rank_walks`.
};

/// The candidate of least estimated cost, or nothing if none fits the device.
std::optional<tile_choice> choose_tile(const tiling_problem& tiling, const device_traits& traits);

/// Every candidate at its best block size, the cheapest first.
std::vector<tile_choice> rank_tiles(const tiling_problem& tiling, const device_traits& traits);

/// The same tile with each other block size, and in the other likely walks.
std::vector<tile_choice> variations_of(const tile_choice& choice, const tiling_problem& tiling,
                                       const device_traits& traits);

}  // namespace restride::detail::gpu
