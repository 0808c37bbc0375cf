#pragma once

// The batch kernels' argument structures, as the host and CUDA see them.

#include "kernels/common/types.hpp"

namespace restride::detail::kernels {

#include "kernels/batch/piece_args.h"

static_assert(sizeof(tile_batch_args) + 5 * sizeof(void*) <= 1024, "OpenCL guarantees no more");

}  // namespace restride::detail::kernels
