#pragma once

// The one converter between views and DLPack's tensors. It needs no DLPack header.

#include <cstdint>
#include <string_view>

#include <restride/any_view.hpp>

namespace RESTRIDE_EXPORT restride {
namespace detail::dlpack {

enum device_type : std::int32_t { cpu = 1, cuda = 2, cuda_host = 3, opencl = 4, cuda_managed = 13 };

/// Laid out as `DLTensor` is.
struct tensor {
  void* data;
  std::int32_t device_type;
  std::int32_t device_index;
  std::int32_t rank;
  std::uint8_t code;
  std::uint8_t bits;
  std::uint16_t lanes;
  std::int64_t* shape;
  std::int64_t* strides;  ///< In elements. Before version 1.2, null meant row-major.
  std::uint64_t byte_offset;
};

struct import_options {
  std::string_view operation;  ///< Errors start with these two.
  std::string_view name;
  /// Whether lanes and unknown types are opaque. If not, lanes are a last axis.
  bool allows_opaque = false;
  bool trusts_address = false;  ///< If not, the driver must confirm that it is a GPU's.
};

any_view view_of(const tensor& described, const import_options& how);

/// The result points into `shape` and `strides`, which this fills.
tensor describe(std::string_view operation, const any_view& elements, dims& shape, dims& strides);

constexpr device_type type_of(device where) {
  if (where.is_cpu()) return cpu;
  return where.kind() == device_kind::cuda ? cuda : opencl;
}

}  // namespace detail::dlpack
}  // namespace RESTRIDE_EXPORT restride
