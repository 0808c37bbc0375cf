#pragma once

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdint>

namespace restride::detail::cuda {

/// Stream-ordered device memory from a pool of our own, so that other libraries' settings are left
/// alone. It is never destroyed. Its device's context must be current.
class memory_pool {
 public:
  /// Up to `kept_bytes` of freed memory stay in the pool; the driver gets the rest back.
  memory_pool(int ordinal, std::int64_t kept_bytes);

  /// Null if there is not enough memory.
  [[nodiscard]] void* allocate(std::int64_t bytes, cudaStream_t stream) const;
  void deallocate(void* block, cudaStream_t stream) const noexcept;
  [[nodiscard]] std::int64_t bytes_in_use() const;
  /// For tests: the allocation after the next `count` finds no memory. A negative count is never.
  /// Gives what was left of the count before.
  int fail_after(int count) noexcept { return until_failure_.exchange(count); }

 private:
  cudaMemPool_t pool_ = nullptr;  // Stays null where the driver has no pools.
  mutable std::atomic<int> until_failure_{-1};
};

}  // namespace restride::detail::cuda
