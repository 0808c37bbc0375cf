#pragma once

#include <memory>

#include "backend/opencl/device.hpp"

namespace restride::detail::opencl {

/// An in-order queue. OpenCL itself keeps a released buffer until the work on it has finished.
class opencl_stream final : public gpu_stream {
 public:
  opencl_stream(opencl_device& gpu, std::shared_ptr<context> home, owned<cl_command_queue> queue);
  ~opencl_stream() override { leave_trail(); }

  [[nodiscard]] device_backend& owner() const noexcept override { return device_; }
  void synchronize() override;
  std::shared_ptr<event_backend> record() override;
  void wait(const event_backend& done) override;
  index_fault take_index_fault() override;
  void launch(const gpu::launch_list& launches, launch_memory memory,
              const work_call& call) override;
  void* allocate(std::int64_t bytes) override;
  void deallocate(void* base) noexcept override;
  void zero(address begin, std::int64_t bytes) override;
  void copy_bytes(address source, address destination, std::int64_t bytes) override;
  void upload(const void* source, address destination, std::int64_t bytes) override;
  void download(address source, void* destination, std::int64_t bytes) override;

  [[nodiscard]] cl_command_queue handle() const noexcept { return queue_.get(); }
  [[nodiscard]] const std::shared_ptr<context>& home() const noexcept { return home_; }
  /// Throws `device_error` if the buffer is of another context, which OpenCL leaves undefined.
  [[nodiscard]] cl_mem buffer_of(address at) const;
  /// Checks the result of enqueueing, and sends the work off, since drivers may sit on it.
  RESTRIDE_EXPORT void flush(cl_int status, const char* operation) const;

 private:
  opencl_device& device_;
  std::shared_ptr<context> home_;
  owned<cl_command_queue> queue_;

  std::mutex mutex_;  // Another thread's launches must not come between those that share these.
  owned<cl_mem> scratch_;  // Kept, since making a buffer can take longer than the kernels do.
  std::int64_t scratch_bytes_ = 0;
  owned<cl_mem> index_fault_;
  bool may_have_fault_ = false;
};

}  // namespace restride::detail::opencl
