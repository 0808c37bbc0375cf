#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "plan/common/encoding.hpp"
#include "plan/common/traits.hpp"
#include "plan/copy/gpu/tile_geometry.hpp"
#include "plan/copy/gpu/tile_tables.hpp"

namespace restride::detail::gpu {

struct tile_choice {
  tile_extents extents;
  int threads = 0;
  std::size_t walk = 0;  ///< Its place in `rank_walks`.
};

struct tabulated_tile {
  tile_choice choice;
  tile_geometry geometry;
  tile_tables tables;
  double cost = 0;
  double crowding = 0;  ///< The part of it for the bank conflicts that padding has left.
};

/// The axes that have more than one tile, the fastest first.
std::vector<walk_step> order_tiles(const tiling_problem& tiling, const tile_choice& choice,
                                   const tile_geometry& geometry);

/// Nothing if the tile's offsets are too large for the tables.
std::optional<tabulated_tile> tabulate(const tiling_problem& tiling, const tile_choice& choice);

/// The candidate of least estimated cost, or nothing if none fits the device or the tables.
std::optional<tabulated_tile> choose_tile(const tiling_problem& tiling,
                                          const device_traits& traits);

/// The cheapest candidates, each at its best block size, the cheapest first.
std::vector<tile_choice> rank_tiles(const tiling_problem& tiling, const device_traits& traits,
                                    std::size_t most = SIZE_MAX);

/// The same tile with each other block size, and in the other likely walks.
std::vector<tile_choice> variations_of(const tile_choice& choice, const tiling_problem& tiling,
                                       const device_traits& traits);

}  // namespace restride::detail::gpu
