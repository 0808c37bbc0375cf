#pragma once

#include <array>
#include <cstdint>
#include <optional>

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

/// Gives a tile its block size and its order.
tile_choice complete_choice(const tiling_problem& tiling, const device_traits& traits,
                            const tile_extents& extents);

std::array<double, 15> cost_terms(const tiling_problem& tiling, const tile_extents& extents,
                                  const tile_geometry& geometry);

/// Estimated time, relative to a memcpy of the same bytes.
double estimate_cost(const tiling_problem& tiling, const tile_geometry& geometry);

/// The block size that gives each thread about this many slots.
int block_threads(const tile_geometry& geometry, const device_traits& traits,
                  std::int64_t slots_per_thread);

}  // namespace restride::detail::gpu
