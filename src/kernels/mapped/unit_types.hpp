#pragma once

// The arguments of the unit kernel, as the host and CUDA see them.

#include <algorithm>

#include "kernels/mapped/mapped_types.hpp"

namespace restride::detail::kernels {

#include "kernels/mapped/unit_args.h"

static_assert(sizeof(many_unit_args) > 1024 && sizeof(scattered_unit_args) > 1024,
              "OpenCL's entry expects them in a buffer");

inline constexpr int unit_kernel_threads = 128;

/// The units of one thread: 32 bytes, as far as that pays.
constexpr int unit_iterations(int unit, bool is_striped) {
  return std::min(32 / unit, is_striped ? 8 : 4);
}

}  // namespace restride::detail::kernels
