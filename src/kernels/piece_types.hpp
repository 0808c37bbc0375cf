#pragma once

// The batch and indexed kernels' argument structures, as the host and CUDA see them.

#include "kernels/types.hpp"

namespace restride::detail::kernels {

#include "kernels/piece_args.h"

static_assert(sizeof(copy_args) + sizeof(tile_batch_args) + 4 * sizeof(void*) <= 1024,
              "OpenCL guarantees no more");

}  // namespace restride::detail::kernels
