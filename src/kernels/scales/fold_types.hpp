#pragma once

// The arguments of the kernels that fold scales, as the host and CUDA see them.

#include "kernels/common/types.hpp"

namespace restride::detail::kernels {

#include "kernels/scales/fold_args.h"

inline constexpr int fold_kernel_threads = 128;
inline constexpr int calibrating_kernel_threads = 128;

constexpr int calibrated_lanes(int conversion) {
  return conversion == CONVERSION_WIDE ? 4 : 8;
}

static_assert(sizeof(calibration_args) + 8 * CALIBRATED_OPERANDS <= 1024,
              "OpenCL guarantees no more");

}  // namespace restride::detail::kernels
