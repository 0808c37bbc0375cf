#pragma once

/// @file
/// Sharing queues and buffers with a program's own OpenCL code.

#include <CL/cl.h>

#include <cstdint>

#include <restride/stream.hpp>
#include <restride/view.hpp>

namespace RESTRIDE_EXPORT restride {
namespace opencl {

/// A stream on the caller's in-order queue, which it retains. Arrays made on it belong to the
/// queue's context. Throws `unsupported_error` for an out-of-order queue or a sub-device.
stream borrow_stream(cl_command_queue queue);

/// Borrows a buffer of the stream's context, without retaining it. The layout's offset counts from
/// the buffer's start. Throws `range_error` if the elements reach outside it.
any_view borrow_view(const stream& s, cl_mem buffer, const layout& elements);

/// The same, for dense row-major elements at the buffer's start.
template <class T, std::size_t N>
view<T, N> borrow_view(const stream& s, cl_mem buffer, const detail::any_integer (&shape)[N]) {
  return borrow_view(s, buffer, layout{dtype::of<T>(), detail::to_dims(shape)}).template as<T, N>();
}

/// The queue behind a stream. Throws `device_error` if the stream is not OpenCL's.
cl_command_queue native_handle(const stream& s);

/// Where a view's first element is.
struct location {
  cl_mem buffer;
  std::int64_t offset;  ///< In bytes.
};

/// Throws `device_error` if the view is not on an OpenCL device.
location location_of(const any_const_view& elements);

}  // namespace opencl
}  // namespace RESTRIDE_EXPORT restride
