#pragma once

#include <cstdint>
#include <vector>

#include "kernels/types.hpp"
#include "plan/gpu/tile_choice.hpp"

namespace restride::detail::gpu {

/// An axis along which tiles, or the plain kernel's elements, are numbered.
struct walk_step {
  copy_axis axis;  ///< Its extent is a number of tiles, and its strides lead to the next.
  std::uint8_t edge = 0;
  bool overlaps = false;
};

/// The axes that have more than one tile, the fastest first.
std::vector<walk_step> order_tiles(const tiling_problem& tiling, const tile_choice& choice);

/// For an extent, and later numbers, below 2^31.
kernels::walk_axis encode(const walk_step& step);

}  // namespace restride::detail::gpu
