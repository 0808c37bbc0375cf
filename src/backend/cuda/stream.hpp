#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "backend/cuda/device.hpp"

namespace restride::detail::cuda {

class cuda_stream : public stream_backend {
 public:
  explicit cuda_stream(cuda_device& gpu);
  /// On a stream that something else destroys, if anything does.
  cuda_stream(cuda_device& gpu, cudaStream_t foreign);
  ~cuda_stream() override;

  [[nodiscard]] device_backend& owner() const noexcept override { return device_; }
  void synchronize() override;
  std::shared_ptr<event_backend> record() override;
  void wait(const event_backend& done) override;
  [[nodiscard]] bool is_capturing() const override;
  void* allocate(std::int64_t bytes) override;
  void deallocate(void* base) noexcept override;
  void zero(address begin, std::int64_t bytes) override;
  void copy_bytes(address source, address destination, std::int64_t bytes) override;
  void upload(const void* source, address destination, std::int64_t bytes) override;
  void download(address source, void* destination, std::int64_t bytes) override;

  [[nodiscard]] cudaStream_t handle() const noexcept { return handle_; }
  [[nodiscard]] CUcontext context() const noexcept { return state_.context; }
  /// Null unless the stream is being captured. The context must be current, here and in `keep`.
  [[nodiscard]] cudaGraph_t graph_being_captured() const;
  /// Keeps `needed`, of about `bytes`, for the work queued so far, or for `graph` if there is one.
  virtual void keep(const resource& needed, std::int64_t bytes, cudaGraph_t graph);

 protected:
  [[nodiscard]] device_state& state() const noexcept { return state_; }
  /// Hands what is kept to the device, so that this object need not touch the stream again.
  void hand_over_kept() noexcept;

 private:
  void queue_memcpy(const void* source, void* destination, std::int64_t bytes, cudaMemcpyKind kind);

  cuda_device& device_;
  device_state& state_;
  cudaStream_t handle_ = nullptr;
  bool owns_handle_ = false;
  std::mutex mutex_;
  std::vector<resource> kept_;
  std::int64_t kept_bytes_ = 0;
  std::atomic<std::uint64_t> keeps_{0};  ///< Counts calls to `keep`. It changes under the lock.
};

}  // namespace restride::detail::cuda
