#pragma once

#include <memory>

#include "backend/cuda/device.hpp"

namespace restride::detail::cuda {

/// The caller's handle to a stream of their own. The loan ends with the handle's last copy.
std::shared_ptr<stream_backend> borrow_stream(cuda_device& gpu, cudaStream_t handle);

}  // namespace restride::detail::cuda
