#pragma once

// Streams: restride's own, and those of other libraries.

#include "operand.hpp"

namespace restride::python {

/// How DLPack and `__cuda_array_interface__` name CUDA's legacy default stream.
inline constexpr std::int64_t legacy_stream_handle = 1;

/// Python's `Stream`.
struct stream_object {
  queue_ptr shared;
};

/// On CUDA, the legacy default stream, which is also PyTorch's and CuPy's.
queue_ptr default_queue(device where);
queue_ptr borrow_queue(std::int64_t handle, device where, nb::handle keeper);
/// The stream on which the array's library would use it now.
queue_ptr home_of(const operand& array);
/// The current stream of PyTorch or CuPy on a CUDA device, if it is being captured. Otherwise null.
queue_ptr capture_by(library_kind kind, device where);
/// Only for CUDA. The default stream is `legacy_stream_handle`.
std::int64_t handle_of(const queue& on);
/// Holds later work on `second` back until the present work on `first` is done.
void order(const queue& first, const queue& second);

/// Whether the array's library has a notion of a current stream.
bool has_current_stream(const operand& array);
/// Two loans of one CUDA stream are the same.
bool is_same(const queue& a, const queue& b);
bool is_being_captured(const queue& on);
/// A `stream` argument. Another library's stream is taken to be on `where`.
queue_ptr to_queue(std::string_view operation, nb::handle stream, device where);

void bind_streams(nb::module_& module);

}  // namespace restride::python
