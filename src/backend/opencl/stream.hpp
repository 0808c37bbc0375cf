#pragma once

#include <memory>

#include "backend/opencl/device.hpp"
#include "backend/opencl/index_fault.hpp"

namespace restride::detail::opencl {

/// An in-order queue. OpenCL itself keeps a released buffer until the work on it has finished.
class opencl_stream final : public stream_backend {
 public:
  opencl_stream(opencl_device& gpu, std::shared_ptr<context> home, owned<cl_command_queue> queue);

  [[nodiscard]] device_backend& owner() const noexcept override { return device_; }
  void synchronize() override;
  std::shared_ptr<event_backend> record() override;
  void wait(const event_backend& done) override;
  void* allocate(std::int64_t bytes) override;
  void deallocate(void* base) noexcept override;
  void zero(address begin, std::int64_t bytes) override;
  void copy_bytes(address source, address destination, std::int64_t bytes) override;
  void upload(const void* source, address destination, std::int64_t bytes) override;
  void download(address source, void* destination, std::int64_t bytes) override;

  [[nodiscard]] cl_command_queue handle() const noexcept { return queue_.get(); }
  [[nodiscard]] const std::shared_ptr<context>& home() const noexcept { return home_; }
  [[nodiscard]] index_fault& fault() noexcept { return fault_; }
  /// Throws `device_error` if the buffer is of another context, which OpenCL leaves undefined.
  [[nodiscard]] cl_mem buffer_of(address at) const;
  /// Checks the result of enqueueing, and sends the work off, since drivers may sit on it.
  void submit(cl_int status, const char* operation) const;

 private:
  opencl_device& device_;
  std::shared_ptr<context> home_;
  owned<cl_command_queue> queue_;
  index_fault fault_;
};

}  // namespace restride::detail::opencl
