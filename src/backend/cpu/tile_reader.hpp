#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/cpu/tile.hpp"

namespace restride::detail::cpu {

/// Brings `count` rows of a tile, from its row `first` on, into the destination's order. They are
/// put `pitch` bytes apart, still in the source's type.
void gather_rows(const copy_job& job, const tile& from, std::int64_t first, std::int64_t count,
                 std::byte* result, std::int64_t pitch, read_ahead& ahead);

/// Enough room for `list_source_lines`, unless a tile's source is very sparse.
std::int64_t most_source_lines(const cpu_plan& plan);

/// Lists the cache lines of a tile's source, as many as fit, and returns their number.
std::int64_t list_source_lines(const copy_job& job, const tile& of,
                               std::span<const std::byte*> lines);

}  // namespace restride::detail::cpu
