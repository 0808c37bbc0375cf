#include "backend/opencl/stream.hpp"  // First, because it picks the OpenCL version.

#include <restride/opencl/interop.hpp>
#include "kernels/common/types.hpp"

#include <fmt/core.h>

#include <restride/error.hpp>

#include "backend/access.hpp"

namespace restride::opencl {
namespace {

using namespace detail::opencl;
using detail::access;

void require_opencl(const char* operation, const char* what, device where) {
  if (where.kind() == device_kind::opencl) return;
  throw device_error{fmt::format("{}: the {} is on {}, which is not an OpenCL device", operation,
                                 what, where.to_string())};
}

opencl_stream& backend(const char* operation, const stream& s) {
  require_opencl(operation, "stream", s.device());
  return static_cast<opencl_stream&>(access::backend(s));
}

template <class Value>
Value ask_handle(cl_mem buffer, cl_mem_info what) {
  return query<Value>(cl().clGetMemObjectInfo, buffer, what);
}

}  // namespace

stream borrow_stream(cl_command_queue queue) {
  if (queue == nullptr) throw argument_error{"borrow_stream: the queue is null"};
  const detail::device_list& present = detail::opencl_devices();
  if (present.devices.empty()) throw device_error{"borrow_stream: " + present.why_none};
  const auto properties =
      query<cl_command_queue_properties>(cl().clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
  if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
    throw unsupported_error{"borrow_stream: the queue is out-of-order, and a stream is in-order"};
  }
  auto* const handle = query<cl_device_id>(cl().clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE);
  for (detail::device_backend* candidate : present.devices) {
    auto& gpu = static_cast<opencl_device&>(*candidate);
    if (gpu.handle() == handle) return access::make_stream(gpu.borrow_stream(queue));
  }
  throw unsupported_error{
      "borrow_stream: the queue is on a sub-device, which restride does not list"};
}

any_view borrow_view(const stream& s, cl_mem buffer, const layout& elements) {
  const opencl_stream& queue = backend("borrow_view", s);
  if (buffer == nullptr) throw argument_error{"borrow_view: the buffer is null"};
  if (ask_handle<cl_mem_object_type>(buffer, CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER) {
    throw argument_error{"borrow_view: the memory object is an image, not a buffer"};
  }
  if (ask_handle<cl_context>(buffer, CL_MEM_CONTEXT) != queue.home()->handle()) {
    throw device_error{
        "borrow_view: the buffer belongs to another context than the stream's queue"};
  }
  // The kernels take a buffer's start to be aligned, as OpenCL makes it unless the user supplies
  // it.
  const auto host_address =
      reinterpret_cast<std::uintptr_t>(ask_handle<void*>(buffer, CL_MEM_HOST_PTR));
  if (host_address % detail::kernels::VECTOR_BYTES != 0) {
    throw unsupported_error{
        fmt::format("borrow_view: the buffer uses host memory at {:#x}, which is not aligned to 16",
                    host_address)};
  }
  const auto size = static_cast<std::int64_t>(ask_handle<std::size_t>(buffer, CL_MEM_SIZE));
  const byte_range reach = elements.footprint();
  if (elements.size() > 0 && (reach.begin < 0 || reach.end > size)) {
    throw range_error{fmt::format("borrow_view: the elements take bytes {} to {} of a buffer of {}",
                                  reach.begin, reach.end, size)};
  }
  // Parts of one buffer are named by the whole, so that their overlap is seen.
  auto* const whole = ask_handle<cl_mem>(buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
  if (whole == nullptr) return detail::make_view<any_view>({s.device(), buffer}, elements);
  const auto start = static_cast<std::int64_t>(ask_handle<std::size_t>(buffer, CL_MEM_OFFSET));
  return detail::make_view<any_view>(
      {s.device(), whole},
      {elements.dtype(), elements.shape(), elements.strides(), start + elements.offset()});
}

cl_command_queue native_handle(const stream& s) {
  return backend("native_handle", s).handle();
}

location location_of(const any_const_view& elements) {
  require_opencl("location_of", "view", elements.device());
  return {static_cast<cl_mem>(detail::memory_of(elements).base),
          detail::memory_of(elements).offset};
}

}  // namespace restride::opencl
