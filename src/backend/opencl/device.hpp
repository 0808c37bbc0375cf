#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "backend/gpu_device.hpp"
#include "backend/opencl/context.hpp"

namespace restride::detail::opencl {

/// What a device offers. Tests make devices that offer less than they could.
struct capabilities {
  device_info info;
  gpu::device_traits traits;
  bool has_float32_subnormals = true;
  std::string lacks;  ///< Something that every kernel needs; empty if nothing.

  static capabilities of(cl_device_id device);
};

class opencl_device final : public gpu_device {
 public:
  opencl_device(cl_device_id handle, int index, capabilities offered);

  [[nodiscard]] device where() const noexcept override { return where_; }
  [[nodiscard]] const device_info& info() const noexcept override { return offered_.info; }
  [[nodiscard]] const gpu::device_traits& traits() const noexcept override {
    return offered_.traits;
  }
  std::shared_ptr<stream_backend> make_stream() override;
  std::unique_ptr<prepared_copy> load(gpu::gpu_plan plan) override;
  std::unique_ptr<prepared_work> load_launches(gpu::launch_list list) override;
  bool take_index_fault(stream_backend& stream) override;
  std::shared_ptr<void> allocate_pinned(std::int64_t bytes) override;

  [[nodiscard]] cl_device_id handle() const noexcept { return handle_; }
  [[nodiscard]] const capabilities& offered() const noexcept { return offered_; }
  /// The context of every stream that is not borrowed.
  std::shared_ptr<context> own_context();
  /// A stream on the user's queue, which it retains.
  std::shared_ptr<stream_backend> borrow_stream(cl_command_queue queue);
  /// Throws `memory_error` if the device cannot hold this in one buffer.
  void require_room(std::int64_t bytes) const;

 private:
  owned<cl_command_queue> make_queue();
  std::shared_ptr<context> find_context(cl_context handle);

  cl_device_id handle_;
  device where_;
  capabilities offered_;
  std::mutex mutex_;
  std::shared_ptr<context> own_context_;
  std::list<std::shared_ptr<context>> borrowed_contexts_;  // The last used first.
};

}  // namespace restride::detail::opencl
