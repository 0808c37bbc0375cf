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

  static capabilities of(cl_device_id device);
};

/// A buffer belongs to one context, and a plan may run in any.
class table {
 public:
  using buffer = std::shared_ptr<std::remove_pointer_t<cl_mem>>;

  table(std::vector<std::byte> bytes, const context& own)
      : bytes_{std::move(bytes)}, own_context_{own.handle()}, own_{upload(own)} {}

  [[nodiscard]] buffer in(const std::shared_ptr<context>& home) const;

 private:
  [[nodiscard]] buffer upload(const context& home) const;

  std::vector<std::byte> bytes_;
  cl_context own_context_;
  buffer own_;
  mutable std::mutex mutex_;
  mutable std::weak_ptr<context> borrowed_context_;  // One is how many a program usually has.
  mutable buffer borrowed_;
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
  int load_kernel(gpu::kernel_id kernel) override;
  resource upload_table(std::vector<std::byte> bytes) override;
  /// The host keeps a copy for borrowed contexts.
  [[nodiscard]] std::size_t table_bytes(std::size_t size) const override { return 2 * size; }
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
