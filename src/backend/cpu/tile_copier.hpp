#pragma once

#include <cstdint>
#include <functional>

#include "backend/cpu/tile.hpp"

namespace restride::detail::cpu {

/// Copies the tiles numbered from `begin` to `end` on the calling thread. As it reaches the last of
/// them it asks `extend`, if there is one, for a later end.
void copy_tiles(const copy_job& job, std::int64_t begin, std::int64_t end,
                const std::function<std::int64_t()>& extend = {});

}  // namespace restride::detail::cpu
