#pragma once

// The statistics kernels' argument structures, as the host and CUDA see them.

#include "kernels/common/types.hpp"

namespace restride::detail::kernels {

#include "kernels/stats/args.h"

static_assert(sizeof(stats_args) + (FIELDS + 3) * sizeof(void*) <= 1024,
              "OpenCL guarantees no more");

}  // namespace restride::detail::kernels
