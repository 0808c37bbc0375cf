#pragma once

#include <vector>

#include "plan/stats/gpu_variant.hpp"

namespace restride::detail::cuda {

const void* find_reduce_kernel(gpu::stats_variant variant);
const void* merge_kernel();
const void* read_kernel();

/// Loads them all into the current context.
void load_stats_kernels();
std::vector<const void*> all_stats_kernels();

}  // namespace restride::detail::cuda
