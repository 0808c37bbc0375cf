#include "backend/cuda/pointers.hpp"

#include <array>

#include "backend/cuda/runtime.hpp"
#include "platform/library.hpp"

namespace restride::detail::cuda {

// The runtime's own call does not say where an allocation ends.
pointer_info describe_pointer(std::uintptr_t byte, const char* operation) {
  static const auto ask = [] {
    decltype(&cuPointerGetAttributes) found = nullptr;
    look_up(open_library("libcuda.so.1"), "cuPointerGetAttributes", found);
    return found;
  }();
  if (ask == nullptr) throw_failure(cudaErrorInsufficientDriver, operation);

  unsigned type = 0;
  unsigned is_managed = 0;
  int ordinal = 0;
  CUdeviceptr start = 0;
  std::size_t size = 0;
  std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                   CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, names.size()> values{&type, &is_managed, &ordinal, &start, &size};
  check(static_cast<cudaError_t>(ask(names.size(), names.data(), values.data(), byte)), operation);

  if (type == 0) return {};
  if (is_managed != 0) return {memory_kind::managed, ordinal, start + size};
  return {type == CU_MEMORYTYPE_HOST ? memory_kind::pinned : memory_kind::device, ordinal,
          start + size};
}

}  // namespace restride::detail::cuda
