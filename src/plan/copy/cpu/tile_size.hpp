#pragma once

#include <cstdint>

#include "plan/copy/cpu/cpu_plan.hpp"

namespace restride::detail::cpu {

/// A linear tile takes no more of the rows that read the same lines.
inline constexpr std::int64_t most_sharing_rows = 64;

// Each sets the sizes of the tiles and strips of a plan whose axes have been dealt.

/// For a source that runs along the rows. A narrow tile has few steps.
void size_matrix_tiles(cpu_plan& plan, bool prefers_narrow);

/// For a source that runs along the steps. `sharing_rows` rows at a time read the same lines.
void size_linear_tiles(cpu_plan& plan, std::int64_t sharing_rows);

/// For a plan that casts first: room for the longest piece of one plane, and a window past it.
std::int64_t cast_plane_pitch(const cpu_plan& plan);

/// For a linear plan that neither streams nor prefetches, and so has nothing to do between pieces.
void enlarge_cached_tiles(cpu_plan& plan);

}  // namespace restride::detail::cpu
