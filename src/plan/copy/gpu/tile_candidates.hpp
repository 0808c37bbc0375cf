#pragma once

#include <functional>

#include "plan/common/traits.hpp"
#include "plan/copy/gpu/tile_geometry.hpp"

namespace restride::detail::gpu {

/// Visits tiles that fit the device. Each takes the destination's innermost axes up to some run
/// length, and then the source's innermost axes up to some size. A tile may come more than once.
void for_each_tile_candidate(
    const tiling_problem& tiling, const device_traits& traits,
    const std::function<void(const tile_extents&, const tile_geometry&)>& visit);

/// The most shared memory that a tile may stage, before padding.
std::int64_t staging_limit(const device_traits& traits);

}  // namespace restride::detail::gpu
