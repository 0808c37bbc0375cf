#pragma once

#include <cstdint>

#include "backend/cpu/mapped/band.hpp"

namespace restride::detail::cpu {

/// Makes the bands from `begin` to `end` on this thread.
void make_bands(const band_job& job, std::int64_t begin, std::int64_t end);

}  // namespace restride::detail::cpu
