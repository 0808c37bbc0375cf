#pragma once

// The words that kernels set on meeting a bad index. They are in pinned host memory, so
// looking costs no transfer. They go by a stream's handle, which outlasts any one loan of it.

#include <cuda_runtime_api.h>

#include <cstdint>

namespace restride::detail::cuda {

class cuda_device;

/// Made on first use. The device can write it at the same address.
std::uint32_t* index_fault_word(cuda_device& gpu, cudaStream_t stream);

/// For a stream that is being destroyed, whose handle a new one may get.
void forget_index_fault(const cuda_device& gpu, cudaStream_t stream) noexcept;

}  // namespace restride::detail::cuda
