#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

#include "backend/cuda/architectures.hpp"
#include "backend/cuda/kernel_list.hpp"
#include "backend/cuda/memory_pool.hpp"
#include "backend/cuda/runtime.hpp"
#include "backend/gpu_device.hpp"

namespace restride::detail::cuda {

struct loaded_kernel {
  explicit loaded_kernel(const compiled_kernel& built) : compiled{built} {}

  compiled_kernel compiled;
  std::once_flag loading;
  CUfunction function = nullptr;
  /// Whether it holds its wait for the kernel before it. Code that was compiled for an architecture
  /// before sm_90 does not, whatever it runs on.
  bool can_start_early = false;
};

/// What a device needs once it is used. Listing devices starts no context.
struct device_state {
  CUcontext context;
  memory_pool arrays;
  memory_pool tables;
  cudaStream_t table_stream;  ///< Our own, so that planning never touches a user's stream.
  std::unordered_map<std::uint64_t, loaded_kernel> kernels{};
};

class cuda_device final : public gpu_device {
 public:
  explicit cuda_device(int ordinal);

  [[nodiscard]] device where() const noexcept override { return where_; }
  [[nodiscard]] const device_info& info() const noexcept override { return info_; }
  [[nodiscard]] const gpu::device_traits& traits() const noexcept override { return traits_; }
  std::shared_ptr<stream_backend> make_stream() override;
  int load_kernel(gpu::kernel_id id) override;
  resource upload_table(std::vector<std::byte> bytes) override;
  std::shared_ptr<void> allocate_pinned(std::int64_t bytes) override;
  [[nodiscard]] bool wait_for_all_work() noexcept override;
  pinned_bus* bus() override;

  RESTRIDE_EXPORT device_state& state();
  /// Loads it on first use, even in a capture.
  const loaded_kernel& kernel(gpu::kernel_id id);
  /// Memory that any stream may use once `table_stream` has been waited for, even in a capture.
  std::shared_ptr<void> allocate_table(std::int64_t bytes);

 private:
  /// A program that only moves whole runs on borrowed streams never waits for this.
  void load_machine_code();

  device where_;
  device_info info_;
  gpu::device_traits traits_;
  code_form code_;
  std::once_flag started_;
  std::once_flag loaded_;
  device_state* state_ = nullptr;
};

}  // namespace restride::detail::cuda
