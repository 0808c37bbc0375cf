#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "plan/gpu/tile_geometry.hpp"
#include "plan/gpu/traits.hpp"

namespace restride::detail::gpu {

/// Which tiles get neighbouring block numbers, and so run at about the same time.
enum class walk_order : std::uint8_t {
  neighbours_first,  ///< Along the axes that carry runs on, and then as the next.
  destination,       ///< As they lie in the destination.
  smallest_stride,
};

inline constexpr std::array all_walk_orders{walk_order::neighbours_first, walk_order::destination,
                                            walk_order::smallest_stride};

struct tile_choice {
  tile_extents extents;
  int threads = 0;
  walk_order order = walk_order::neighbours_first;
};

/// The candidate of least estimated cost, or nothing if none fits the device.
std::optional<tile_choice> choose_tile(const tiling_problem& tiling, const device_traits& traits);

/// Every candidate at its best block size, the cheapest first.
std::vector<tile_choice> rank_tiles(const tiling_problem& tiling, const device_traits& traits);

/// The same tile with each other block size, and in each other order.
std::vector<tile_choice> variations_of(const tile_choice& choice, const tiling_problem& tiling,
                                       const device_traits& traits);

}  // namespace restride::detail::gpu
