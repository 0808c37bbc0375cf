#include "backend/cuda/memory_pool.hpp"

#include "backend/cuda/runtime.hpp"

namespace restride::detail::cuda {

memory_pool::memory_pool(int ordinal, std::int64_t kept_bytes) {
  int has_pools = 0;
  check(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, ordinal), "device");
  if (has_pools == 0) return;

  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = ordinal;
  check(cudaMemPoolCreate(&pool_, &properties), "device");
  auto threshold = static_cast<std::uint64_t>(kept_bytes);
  check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &threshold), "device");
}

void* memory_pool::allocate(std::int64_t bytes, cudaStream_t stream) const {
  if (until_failure_ >= 0 && until_failure_-- == 0) return nullptr;
  void* block = nullptr;
  const auto size = static_cast<std::size_t>(bytes);
  const cudaError_t status = pool_ != nullptr ? cudaMallocFromPoolAsync(&block, size, pool_, stream)
                                              : cudaMalloc(&block, size);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check(status, "allocate");
  return block;
}

void memory_pool::deallocate(void* block, cudaStream_t stream) const noexcept {
  // `cudaFree` waits for the whole device, which keeps the stream's order too.
  const cudaError_t status = pool_ != nullptr ? cudaFreeAsync(block, stream) : cudaFree(block);
  if (status != cudaSuccess) cudaGetLastError();
}

std::int64_t memory_pool::bytes_in_use() const {
  std::uint64_t bytes = 0;
  if (pool_ != nullptr) {
    check(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrUsedMemCurrent, &bytes), "device");
  }
  return static_cast<std::int64_t>(bytes);
}

}  // namespace restride::detail::cuda
