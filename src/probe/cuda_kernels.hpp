#pragma once

#include "probe/geometry.hpp"

namespace restride::detail::probing {

/// Takes a source, a destination and `probe_args`, and runs in blocks of `gpu_geometry`.
const void* cuda_kernel(u32 pattern, int width);

}  // namespace restride::detail::probing
