#pragma once

/// @file
/// Sharing streams and memory with a program's own CUDA code. It needs no CUDA header, and where
/// restride was built without CUDA every function throws `device_error`.

#include <optional>
#include <type_traits>

#include <restride/stream.hpp>
#include <restride/view.hpp>

// `cudaStream_t` and `CUstream` are both pointers to this.
struct CUstream_st;

namespace RESTRIDE_EXPORT restride {
namespace cuda {

/// A stream on the caller's own, which belongs to the device `where`. A null handle is the legacy
/// default stream, as is `cudaStreamLegacy`. With `cudaStreamPerThread`, only the calling thread
/// may queue work on the result. Throws `device_error` if `where` is not a CUDA device.
///
/// The owner may destroy the stream once the result and its copies are gone. An array made on it
/// may live longer, but freeing it then waits for the whole device.
stream borrow_stream(CUstream_st* handle, device where);

/// The `cudaStream_t` behind a stream. Throws `device_error` if the stream is not CUDA's.
CUstream_st* native_handle(const stream& s);

/// Borrows device or managed memory. The layout's offset counts from `data`.
///
/// The view is on the device that holds the memory, which must be `where` if that is given. A view
/// with no elements is on `where`, or else on cuda:0. Throws `device_error` for host memory, and
/// `range_error` if the elements run off the device's memory.
any_view borrow_view(void* data, const layout& elements, std::optional<device> where = {});

inline any_const_view borrow_view(const void* data, const layout& elements,
                                  std::optional<device> where = {}) {
  return borrow_view(const_cast<void*>(data), elements, where);
}

/// As `borrow_view`, but takes the caller's word for where the memory is and how far it goes. The
/// driver cannot vouch for memory that was allocated within a graph that is still being captured.
any_view borrow_view_unchecked(void* data, const layout& elements, device where);

/// Whether the elements start in pinned host memory, which a GPU reads after `copy` has returned.
[[nodiscard]] bool is_pinned(const any_const_view& elements);

/// Says that other code uses the array behind `elements` on streams that restride does not know.
/// Freeing that array then waits for the whole device. It does nothing for borrowed memory.
void share(const any_const_view& elements);

/// As `borrow_view`, for dense row-major elements.
template <class T, std::size_t N>
view<T, N> borrow_view(T* data, const detail::any_integer (&shape)[N]) {
  const layout elements{dtype::of<T>(), detail::to_dims(shape)};
  return borrow_view(data, elements).template as<std::remove_const_t<T>, N>();
}

/// The same, with strides in bytes.
template <class T, std::size_t N>
view<T, N> borrow_view(T* data, const detail::any_integer (&shape)[N],
                       const detail::any_integer (&strides)[N]) {
  const layout elements{dtype::of<T>(), detail::to_dims(shape), detail::to_dims(strides)};
  return borrow_view(data, elements).template as<std::remove_const_t<T>, N>();
}

}  // namespace cuda
}  // namespace RESTRIDE_EXPORT restride
