#pragma once

#include <memory>
#include <mutex>

#include "backend/cuda/device.hpp"

namespace restride::detail::cuda {

class cuda_stream : public gpu_stream {
 public:
  explicit cuda_stream(cuda_device& gpu);
  /// On a stream that something else destroys, if anything does.
  cuda_stream(cuda_device& gpu, cudaStream_t foreign);
  ~cuda_stream() override;

  [[nodiscard]] device_backend& owner() const noexcept override { return device_; }
  void synchronize() override;
  std::shared_ptr<event_backend> record() override;
  std::shared_ptr<event_backend> record_untimed() override;
  void wait(const event_backend& done) override;
  [[nodiscard]] bool is_capturing() const override;
  std::shared_ptr<trail> follow(bool is_captured) override;
  index_fault take_index_fault() override;
  void launch(const gpu::launch_list& launches, launch_memory memory,
              const work_call& call) override;
  void* allocate(std::int64_t bytes) override;
  void deallocate(void* base) noexcept override;
  void zero(address begin, std::int64_t bytes) override;
  void copy_bytes(address source, address destination, std::int64_t bytes) override;
  void upload(const void* source, address destination, std::int64_t bytes) override;
  void download(address source, void* destination, std::int64_t bytes) override;

  [[nodiscard]] cudaStream_t handle() const noexcept { return handle_; }
  [[nodiscard]] CUcontext context() const noexcept { return state_.context; }

 protected:
  [[nodiscard]] device_state& state() const noexcept { return state_; }

 private:
  std::shared_ptr<event_backend> record_event(unsigned flags);
  void queue_memcpy(const void* source, void* destination, std::int64_t bytes, cudaMemcpyKind kind);
  resource allocate_for_graph(std::int64_t bytes);

  cuda_device& device_;
  device_state& state_;
  cudaStream_t handle_ = nullptr;
  bool owns_handle_ = false;
  std::mutex graph_mutex_;
  unsigned long long capture_ = 0;  ///< The last capture that was followed.
  std::shared_ptr<trail> graph_;
};

}  // namespace restride::detail::cuda
