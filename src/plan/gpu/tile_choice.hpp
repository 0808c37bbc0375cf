#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "plan/gpu/tile_geometry.hpp"
#include "plan/gpu/traits.hpp"

namespace restride::detail::gpu {

/// Which tiles get neighbouring block numbers, and so run at about the same time.
enum class walk_order : std::uint8_t {
  destination,  ///< As they lie in the destination.
  both_runs,    ///< Along the destination's runs, then the source's, then by smallest stride.
  smallest_stride,
  source,
};

inline constexpr std::array all_walk_orders{walk_order::destination, walk_order::both_runs,
                                            walk_order::smallest_stride, walk_order::source};

struct tile_choice {
  tile_extents extents;
  int threads = 0;
  walk_order order = walk_order::destination;
};

/// The candidate of least estimated cost, or nothing if none fits the device.
std::optional<tile_choice> choose_tile(const tiling_problem& tiling, const device_traits& traits);

/// Gives a tile its block size and its order.
tile_choice complete_choice(const tiling_problem& tiling, const device_traits& traits,
                            const tile_extents& extents);

std::array<double, 10> cost_terms(const tiling_problem& tiling, const tile_geometry& geometry);

/// Estimated time, relative to a memcpy of the same bytes.
double estimate_cost(const tiling_problem& tiling, const tile_geometry& geometry);

/// The block size that gives each thread about this many slots.
int block_threads(const tile_geometry& geometry, const device_traits& traits,
                  std::int64_t slots_per_thread);

}  // namespace restride::detail::gpu
