#include <cstring>

#include "backend/cuda/stream.hpp"
#include "probe/cuda_kernels.hpp"
#include "probe/target.hpp"

namespace restride::detail::probing {
namespace {

device_facts facts_of(int ordinal) {
  cudaDeviceProp properties{};
  cuda::check(cudaGetDeviceProperties(&properties, ordinal), "probe");
  int kilohertz = 0;
  cuda::check(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, ordinal), "probe");

  // L1 and shared memory are one array, and only the size of the second is told.
  device_facts facts{.cache_bytes = {
                         static_cast<std::int64_t>(properties.sharedMemPerMultiprocessor),
                         properties.l2CacheSize,
                     }};
  // What an integrated GPU reports is not the clock of the system's memory.
  if (kilohertz > 0 && properties.memoryBusWidth > 0 && properties.integrated == 0) {
    facts.memory_clock_mhz = kilohertz / 1e3;
    facts.bus_width_bits = properties.memoryBusWidth;
  }
  std::memcpy(facts.nvidia_uuid.emplace().data(), &properties.uuid, sizeof(gpu_uuid));
  return facts;
}

class cuda_target final : public target {
 public:
  using target::target;

  [[nodiscard]] device_facts facts() const override {
    device_facts found = facts_of(queue().owner().where().index());
    const cuda::context_scope scope{stream().context()};
    std::size_t free = 0;
    std::size_t total = 0;
    cuda::check(cudaMemGetInfo(&free, &total), "probe");
    found.free_bytes = static_cast<std::int64_t>(free);
    return found;
  }

  void run(const launch& kernel) override {
    launch passed = kernel;
    void* arguments[] = {static_cast<void*>(&passed.source),
                         static_cast<void*>(&passed.destination), &passed.args};
    const cuda::context_scope scope{stream().context()};
    cuda::check(cudaLaunchKernel(cuda_kernel(kernel.args.pattern, kernel.width),
                                 dim3(static_cast<unsigned>(kernel.blocks)),
                                 dim3(gpu_geometry.block_threads), arguments, 0, stream().handle()),
                "probe");
  }

 private:
  [[nodiscard]] cuda::cuda_stream& stream() const {
    return static_cast<cuda::cuda_stream&>(queue());
  }
};

}  // namespace

std::optional<device_facts> cuda_facts(const gpu_uuid& card) {
  for (const device_backend* gpu : devices_of(device_kind::cuda).devices) {
    device_facts facts = facts_of(gpu->where().index());
    if (facts.nvidia_uuid == card) return facts;
  }
  return std::nullopt;
}

std::unique_ptr<target> make_cuda_target(device_backend& owner) {
  return std::make_unique<cuda_target>(owner);
}

}  // namespace restride::detail::probing
