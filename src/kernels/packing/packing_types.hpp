#pragma once

#include "kernels/common/types.hpp"

namespace restride::detail::kernels {

#include "kernels/packing/packing_args.h"

static_assert(sizeof(packing_args) + 4 * 8 <= 1024, "OpenCL guarantees no more");

inline constexpr int packing_kernel_threads = 256;

constexpr int packing_lanes(bool packs) {
  return packs ? 4 : 8;
}

}  // namespace restride::detail::kernels
