#pragma once

// The batch kernels' argument structures, as the host and CUDA see them.

#include "kernels/common/types.hpp"

namespace restride::detail::kernels {

#include "kernels/batch/piece_args.h"

}  // namespace restride::detail::kernels
