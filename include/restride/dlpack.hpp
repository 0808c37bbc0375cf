#pragma once

// Conversions between views and `DLTensor`, of DLPack 0.6 or later. Neither takes ownership.

#include <dlpack/dlpack.h>

#include <array>
#include <cstdint>
#include <string>

#include <restride/any_view.hpp>
#include <restride/cuda/interop.hpp>
#include <restride/error.hpp>

namespace restride {
namespace detail {

inline constexpr std::uint8_t dlpack_bool = 6;  // kDLBool, which older headers lack.

inline constexpr std::array dlpack_types{
    dtype::boolean,  dtype::int8,    dtype::int16,   dtype::int32,     dtype::int64,
    dtype::uint8,    dtype::uint16,  dtype::uint32,  dtype::uint64,    dtype::float16,
    dtype::bfloat16, dtype::float32, dtype::float64, dtype::complex64, dtype::complex128};

constexpr std::uint8_t dlpack_code(dtype type) {
  if (type == dtype::boolean) return dlpack_bool;
  if (type == dtype::bfloat16) return kDLBfloat;
  if (type.is_integer()) return type.is_signed_integer() ? kDLInt : kDLUInt;
  return type.is_complex() ? kDLComplex : kDLFloat;
}

inline dtype from_dlpack_type(DLDataType type) {
  for (const dtype known : dlpack_types) {
    if (dlpack_code(known) == type.code && known.size() * 8 == type.bits) return known;
  }
  throw type_error{"from_dlpack: there is no type for code " + std::to_string(type.code) +
                   " with " + std::to_string(type.bits) + " bits"};
}

inline layout layout_of_dlpack(const DLTensor& tensor) {
  const dtype type = from_dlpack_type(tensor.dtype);
  if (tensor.ndim < 0 || (tensor.ndim > 0 && tensor.shape == nullptr) || tensor.dtype.lanes == 0) {
    throw shape_error{"from_dlpack: the tensor, of rank " + std::to_string(tensor.ndim) +
                      ", has no shape or no lanes"};
  }
  dims shape;
  for (int axis = 0; axis < tensor.ndim; ++axis) shape.push_back(tensor.shape[axis]);
  if (tensor.dtype.lanes > 1) shape.push_back(tensor.dtype.lanes);
  dims strides = layout{type, shape}.strides();
  const std::int64_t unit = type.size() * tensor.dtype.lanes;
  for (int axis = 0; tensor.strides != nullptr && axis < tensor.ndim; ++axis) {
    if (__builtin_mul_overflow(tensor.strides[axis], unit, &strides[axis])) {
      throw shape_error{"from_dlpack: stride " + std::to_string(tensor.strides[axis]) +
                        " overflows 64 bits as bytes"};
    }
  }
  return {type, shape, strides, static_cast<std::int64_t>(tensor.byte_offset)};
}

}  // namespace detail

/// Borrows a tensor in host or CUDA memory. Lanes become a last axis. Throws `type_error` for an
/// unknown type, and `device_error` for other memory.
inline any_view from_dlpack(const DLTensor& tensor) {
  const layout elements = detail::layout_of_dlpack(tensor);
  const DLDeviceType kind = tensor.device.device_type;
  if (kind == kDLCPU || kind == kDLCUDAHost) return host_view(tensor.data, elements);
  if (kind == kDLCUDA || kind == kDLCUDAManaged) {
    return cuda::borrow_view(tensor.data, elements,
                             device{device_kind::cuda, tensor.device.device_id});
  }
  throw device_error{"from_dlpack: device type " + std::to_string(kind) +
                     " is neither the host nor CUDA; for OpenCL use opencl::borrow_view"};
}

/// A view as a `DLTensor`, together with the shape and strides that the tensor points to.
class dlpack_tensor {
 public:
  /// A `DLTensor` cannot say that it is read-only, so the view is a writable one. Throws
  /// `type_error` for opaque elements, and `shape_error` unless the strides count whole elements.
  explicit dlpack_tensor(const any_view& elements) : view_{elements}, shape_{elements.shape()} {
    const dtype type = elements.dtype();
    if (type.is_opaque()) throw type_error{"to_dlpack: DLPack has no type for " + type.name()};
    for (int axis = 0; axis < elements.rank(); ++axis) {
      if (shape_[axis] > 1 && elements.stride(axis) % type.size() != 0) {
        throw shape_error{"to_dlpack: strides " + elements.strides().to_string() +
                          " do not count whole elements of " + type.name()};
      }
      strides_.push_back(elements.stride(axis) / type.size());
    }
  }

  /// Valid while this object stays where it is.
  [[nodiscard]] DLTensor get() & {
    const device where = view_.device();
    const bool is_opencl = where.kind() == device_kind::opencl;
    DLTensor tensor{};
    if (view_.size() > 0) {
      tensor.data = is_opencl ? detail::memory_of(view_).base : view_.data();
      tensor.byte_offset = is_opencl ? detail::memory_of(view_).offset : 0;
    }
    tensor.device = {where.is_cpu() ? kDLCPU : (is_opencl ? kDLOpenCL : kDLCUDA), where.index()};
    tensor.ndim = view_.rank();
    tensor.dtype = {detail::dlpack_code(view_.dtype()),
                    static_cast<std::uint8_t>(view_.dtype().size() * 8), 1};
    tensor.shape = shape_.begin();
    tensor.strides = strides_.begin();
    return tensor;
  }

 private:
  any_view view_;
  dims shape_;
  dims strides_;
};

inline dlpack_tensor to_dlpack(const any_view& elements) {
  return dlpack_tensor{elements};
}

}  // namespace restride
