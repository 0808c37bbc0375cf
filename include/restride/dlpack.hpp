#pragma once

/// @file
/// Conversions between views and `DLTensor`, of DLPack 0.6 or later. Neither takes ownership.

#include <dlpack/dlpack.h>

#include <bit>

#include <restride/detail/dlpack.hpp>
#include <restride/error.hpp>

namespace RESTRIDE_EXPORT restride {

/// Borrows a tensor in host or CUDA memory. Lanes become a last axis. Throws `type_error` for an
/// unknown type, and `device_error` for other memory.
inline any_view from_dlpack(const DLTensor& tensor) {
  return detail::dlpack::view_of(std::bit_cast<detail::dlpack::tensor>(tensor),
                                 {"from_dlpack", "the tensor"});
}

/// A view as a `DLTensor`, together with the shape and strides that the tensor points to.
class dlpack_tensor {
 public:
  /// A `DLTensor` cannot say that it is read-only, so the view is a writable one. Throws
  /// `type_error` for opaque elements, and `shape_error` unless the strides count whole elements.
  explicit dlpack_tensor(const any_view& elements)
      : tensor_{detail::dlpack::describe("to_dlpack", elements, shape_, strides_)} {}

  /// Valid while this object stays where it is.
  [[nodiscard]] DLTensor get() & {
    tensor_.shape = shape_.begin();
    tensor_.strides = strides_.begin();
    return std::bit_cast<DLTensor>(tensor_);
  }

 private:
  dims shape_;
  dims strides_;
  detail::dlpack::tensor tensor_;
};

/// Throws as `dlpack_tensor`'s constructor does.
inline dlpack_tensor to_dlpack(const any_view& elements) {
  return dlpack_tensor{elements};
}

}  // namespace RESTRIDE_EXPORT restride
