#pragma once

#include <memory>
#include <mutex>
#include <span>

#include "backend/cuda/memory_pool.hpp"
#include "backend/cuda/retention.hpp"
#include "backend/cuda/runtime.hpp"
#include "backend/gpu_device.hpp"

namespace restride::detail::cuda {

/// What a device needs once it is used. Listing devices starts no context.
struct device_state {
  CUcontext context;
  memory_pool arrays;
  memory_pool tables;
  cudaStream_t table_stream;  ///< Our own, so that planning never touches a user's stream.
  start tiles_start;          ///< The earliest that the tile kernels allow.
  retention held{};
};

class cuda_device final : public gpu_device {
 public:
  explicit cuda_device(int ordinal);

  [[nodiscard]] device where() const noexcept override { return where_; }
  [[nodiscard]] const device_info& info() const noexcept override { return info_; }
  [[nodiscard]] const gpu::device_traits& traits() const noexcept override { return traits_; }
  std::shared_ptr<stream_backend> make_stream() override;
  std::unique_ptr<prepared_copy> load(gpu::gpu_plan plan) override;
  std::unique_ptr<prepared_work> load_launches(gpu::launch_list list) override;
  bool take_index_fault(stream_backend& stream) override;
  std::shared_ptr<void> allocate_pinned(std::int64_t bytes) override;
  [[nodiscard]] bool wait_for_all_work() noexcept override;
  pinned_bus* bus() override;

  device_state& state();
  /// Device memory that holds `bytes` by the time this returns, even while a stream is captured.
  /// Null if there are none.
  resource upload_table(std::span<const std::byte> bytes);

 private:
  device where_;
  device_info info_;
  gpu::device_traits traits_;
  std::once_flag started_;
  device_state* state_ = nullptr;
};

}  // namespace restride::detail::cuda
