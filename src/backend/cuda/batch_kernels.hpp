#pragma once

#include <vector>

#include "backend/cuda/kernel_list.hpp"

namespace restride::detail::cuda {

const void* batch_kernel(bool converts);
const void* indexed_kernel(bool converts);
/// The tile kernels that have a form for batches.
std::vector<compiled_kernel> batch_tile_kernels();

}  // namespace restride::detail::cuda
