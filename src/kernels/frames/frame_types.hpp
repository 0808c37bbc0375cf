#pragma once

// The arguments of the kernels that resize frames, as the host and CUDA see them.

#include "kernels/common/types.hpp"

namespace restride::detail::kernels {

#include "kernels/frames/frame_args.h"

static_assert(sizeof(frame_job) % VECTOR_BYTES == 0, "Blocks copy it as vectors");

inline constexpr int most_strip_threads = 256;
inline constexpr int pixel_kernel_threads = 64;

}  // namespace restride::detail::kernels
