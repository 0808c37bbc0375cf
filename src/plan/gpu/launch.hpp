#pragma once

#include <cstdint>

#include "kernels/types.hpp"
#include "plan/gpu/variant.hpp"

namespace restride::detail::gpu {

/// One call of a kernel, but for its pointers.
struct kernel_launch {
  kernel_variant variant;
  std::int64_t blocks = 0;
  int threads = 0;
  std::int64_t shared_bytes = 0;
  kernels::copy_args args{};
};

}  // namespace restride::detail::gpu
