#pragma once

#include <vector>

#include "kernels/variant.hpp"

namespace restride::detail::cuda {

struct compiled_kernel {
  gpu::kernel_variant variant;
  const void* function;
};

// One for each file that compiles kernels. They are apart so that they build side by side.
std::vector<compiled_kernel> move_kernels();
std::vector<compiled_kernel> narrow_conversion_kernels();
std::vector<compiled_kernel> wide_conversion_kernels();

const std::vector<compiled_kernel>& all_kernels();

/// Null if this variant is not in the build.
const void* find_kernel(const gpu::kernel_variant& variant);

}  // namespace restride::detail::cuda
