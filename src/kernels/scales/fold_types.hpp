#pragma once

// The arguments of the kernel that folds late values, as the host and CUDA see them.

#include "kernels/common/types.hpp"

namespace restride::detail::kernels {

#include "kernels/scales/fold_args.h"

inline constexpr int fold_kernel_threads = 128;

}  // namespace restride::detail::kernels
