#pragma once

#include <cstdint>

#include "backend/cpu/tile.hpp"

namespace restride::detail::cpu {

/// Copies the tiles numbered from `begin` to `end` on the calling thread.
void copy_tiles(const copy_job& job, std::int64_t begin, std::int64_t end);

}  // namespace restride::detail::cpu
