#pragma once

// What batches share with ordinary copies.

#include <string>

#include "backend/opencl/device.hpp"

namespace restride::detail::opencl {

std::string build_options(const gpu::kernel_launch& kernel, bool has_float64);

/// Throws `unsupported_error` if the device lacks something that the operation needs.
void require_support(const opencl_device& gpu, const element_operation& operation);

/// The block size to use where the built kernel allows `limit`.
int fitting_threads(const gpu::kernel_launch& kernel, int limit);

}  // namespace restride::detail::opencl
