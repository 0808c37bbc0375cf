#include "backend/pinned_bus.hpp"

#include <vector>

#include "backend/cuda/device.hpp"
#include "backend/cuda/pointers.hpp"
#include "backend/cuda/stream.hpp"

namespace restride::detail::cuda {
namespace {

cudaPitchedPtr pitched(address first_row, const row_copy::spacing& spacing) {
  const auto pitch = static_cast<std::size_t>(spacing.pitch);
  return {first_row.pointer(), pitch, pitch, static_cast<std::size_t>(spacing.slice_rows)};
}

class cuda_bus final : public pinned_bus {
 public:
  explicit cuda_bus(cuda_device& gpu) : gpu_{&gpu} {}

  [[nodiscard]] host_memory locate(address at, byte_range bytes) const override {
    const void* const base = at.pointer();
    const context_scope scope{gpu_->state().context};
    const std::uintptr_t begin = reinterpret_cast<std::uintptr_t>(base) + bytes.begin;
    const std::uintptr_t end = reinterpret_cast<std::uintptr_t>(base) + bytes.end;
    const pointer_info first = describe_pointer(begin, "copy");
    if (first.kind == memory_kind::device) return host_memory::device;
    if (first.kind == memory_kind::pageable) {
      const bool ends_pageable = describe_pointer(end - 1, "copy").kind == memory_kind::pageable;
      return ends_pageable ? host_memory::pageable : host_memory::mixed;
    }
    if (first.kind == memory_kind::managed || end > first.allocation_end) {
      return host_memory::mixed;
    }
    // Memory that the user registered may have another address on the device, or none.
    void* mapped = nullptr;
    if (cudaHostGetDevicePointer(&mapped, reinterpret_cast<void*>(begin), 0) != cudaSuccess)
      cudaGetLastError();
    return reinterpret_cast<std::uintptr_t>(mapped) == begin ? host_memory::pinned
                                                             : host_memory::mixed;
  }

  void copy_rows(stream_backend& queue, address source, address destination,
                 const row_copy& rows) const override {
    if (rows.rows == 1) {
      queue.copy_bytes(source, destination, rows.row_bytes);
      return;
    }
    const auto& stream = static_cast<cuda_stream&>(queue);
    cudaMemcpy3DParms command{};
    command.srcPtr = pitched(source, rows.source);
    command.dstPtr = pitched(destination, rows.destination);
    command.extent = {static_cast<std::size_t>(rows.row_bytes), static_cast<std::size_t>(rows.rows),
                      static_cast<std::size_t>(rows.slices)};
    command.kind = cudaMemcpyDefault;
    const context_scope scope{stream.context()};
    check(cudaMemcpy3DAsync(&command, stream.handle()), "copy");
  }

 private:
  cuda_device* gpu_;
};

}  // namespace

pinned_bus* cuda_device::bus() {
  // Never destroyed, like the devices.
  static auto* const buses = [] {
    auto all = std::make_unique<std::vector<cuda_bus>>();
    for (device_backend* gpu : cuda_devices().devices) {
      all->emplace_back(static_cast<cuda_device&>(*gpu));
    }
    return all.release();
  }();
  return &(*buses)[where_.index()];
}

}  // namespace restride::detail::cuda
