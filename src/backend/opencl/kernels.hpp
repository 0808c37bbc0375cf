#pragma once

#include "backend/opencl/context.hpp"
#include "kernels/common/kernel_id.hpp"
#include "plan/common/traits.hpp"

namespace restride::detail::opencl {

/// Builds the kernel in `home` the first time.
program& program_for(context& home, gpu::kernel_id kernel, const gpu::device_traits& traits);

}  // namespace restride::detail::opencl
