#include "backend/opencl/device.hpp"

#include <algorithm>
#include <utility>
#include "backend/opencl/kernels.hpp"

#include <fmt/core.h>

#include <restride/error.hpp>

#include "backend/access.hpp"
#include "backend/opencl/stream.hpp"

namespace restride::detail::opencl {
namespace {

// Users often borrow a queue for one call, so its context and programs outlive the stream.
constexpr std::size_t kept_borrowed_contexts = 4;

}  // namespace

table::buffer table::in(const std::shared_ptr<context>& home) const {
  if (home->handle() == own_context_) return own_;
  const std::lock_guard lock{mutex_};
  if (borrowed_context_.lock() != home) {
    borrowed_ = upload(*home);
    borrowed_context_ = home;
  }
  return borrowed_;
}

table::buffer table::upload(const context& home) const {
  cl_int status = CL_SUCCESS;
  owned<cl_mem> made{cl().clCreateBuffer(home.handle(), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                         bytes_.size(), const_cast<std::byte*>(bytes_.data()),
                                         &status)};
  check(status, "plan");
  return made;
}

opencl_device::opencl_device(cl_device_id handle, int index, capabilities offered)
    : handle_{handle},
      where_{access::make_device(device_kind::opencl, index)},
      offered_{std::move(offered)} {}

std::shared_ptr<context> opencl_device::own_context() {
  const std::lock_guard lock{mutex_};
  if (!own_context_) {
    cl_int status = CL_SUCCESS;
    owned<cl_context> made{cl().clCreateContext(nullptr, 1, &handle_, nullptr, nullptr, &status)};
    check(status, "device");
    own_context_ = std::make_shared<context>(std::move(made), handle_);
    watch_process();
  }
  return own_context_;
}

std::shared_ptr<context> opencl_device::find_context(cl_context handle) {
  const std::lock_guard lock{mutex_};
  if (own_context_ && own_context_->handle() == handle) return own_context_;
  auto& known = borrowed_contexts_;
  const auto found = std::ranges::find(known, handle, &context::handle);
  if (found != known.end()) {
    known.splice(known.begin(), known, found);
  } else {
    check(cl().clRetainContext(handle), "borrow_stream");
    known.push_front(std::make_shared<context>(owned<cl_context>{handle}, handle_));
    if (known.size() > kept_borrowed_contexts) known.pop_back();
  }
  return known.front();
}

owned<cl_command_queue> opencl_device::make_queue() {
  cl_int status = CL_SUCCESS;
  owned<cl_command_queue> queue{cl().clCreateCommandQueue(own_context()->handle(), handle_,
                                                          CL_QUEUE_PROFILING_ENABLE, &status)};
  check(status, "stream");
  return queue;
}

std::shared_ptr<stream_backend> opencl_device::make_stream() {
  return std::make_shared<opencl_stream>(*this, own_context(), make_queue());
}

std::shared_ptr<stream_backend> opencl_device::borrow_stream(cl_command_queue queue) {
  auto home = find_context(query<cl_context>(cl().clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT));
  check(cl().clRetainCommandQueue(queue), "borrow_stream");
  return std::make_shared<opencl_stream>(*this, std::move(home), owned<cl_command_queue>{queue});
}

int opencl_device::load_kernel(gpu::kernel_id kernel) {
  if (!info().why_unusable.empty()) {
    throw unsupported_error{
        fmt::format("device: {} cannot be used: {}", where_.to_string(), info().why_unusable)};
  }
  return program_for(*own_context(), kernel, traits()).max_block_threads();
}

resource opencl_device::upload_table(std::vector<std::byte> bytes) {
  return std::make_shared<table>(std::move(bytes), *own_context());
}

void opencl_device::require_room(std::int64_t bytes) const {
  if (bytes <= info().max_allocation_bytes) return;
  throw memory_error{fmt::format("allocate: {} bytes do not fit {}, whose largest buffer has {}",
                                 bytes, where_.to_string(), info().max_allocation_bytes)};
}

// OpenCL has no call for pinned memory. A mapped host buffer is what drivers pin.
std::shared_ptr<void> opencl_device::allocate_pinned(std::int64_t bytes) {
  struct mapping {
    mapping() = default;
    mapping(const mapping&) = delete;
    mapping& operator=(const mapping&) = delete;
    ~mapping() {
      const functions* call = cl_for_release();
      if (data == nullptr || call == nullptr) return;
      call->clEnqueueUnmapMemObject(queue.get(), buffer.get(), data, 0, nullptr, nullptr);
      call->clFinish(queue.get());
    }

    owned<cl_command_queue> queue;
    owned<cl_mem> buffer;
    void* data = nullptr;
  };

  require_room(bytes);
  const auto size = static_cast<std::size_t>(bytes);
  const auto mapped = std::make_shared<mapping>();
  mapped->queue = make_queue();
  cl_int status = CL_SUCCESS;
  mapped->buffer.reset(
      cl().clCreateBuffer(own_context()->handle(), CL_MEM_ALLOC_HOST_PTR, size, nullptr, &status));
  check(status, "allocate");
  mapped->data =
      cl().clEnqueueMapBuffer(mapped->queue.get(), mapped->buffer.get(), CL_TRUE,
                              CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, nullptr, nullptr, &status);
  check(status, "allocate");
  return {mapped, mapped->data};
}

}  // namespace restride::detail::opencl
