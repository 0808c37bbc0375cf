#include <fmt/core.h>

#include <restride/cuda/interop.hpp>
#include <restride/detail/dlpack.hpp>
#include <restride/error.hpp>

namespace restride::detail::dlpack {
namespace {

std::string says(const import_options& how, std::string_view problem) {
  return fmt::format("{}: {} {}", how.operation, how.name, problem);
}

dtype element_type(const tensor& described, const import_options& how) {
  const auto known = dtype::find([&](const type_facts& row) {
    return row.dlpack_code == described.code && row.size * 8 == described.bits;
  });
  if (known && (described.lanes == 1 || !how.allows_opaque)) return *known;
  const int bits = described.bits * described.lanes;
  if (how.allows_opaque && bits != 0 && bits % 8 == 0) return dtype::opaque(bits / 8);
  throw type_error{
      says(how, fmt::format("has elements of {} bits with code {}, for which there is no type",
                            bits, described.code))};
}

layout layout_of(const tensor& described, const import_options& how) {
  const dtype type = element_type(described, how);
  if (described.rank < 0 || (described.rank > 0 && described.shape == nullptr) ||
      described.lanes == 0) {
    throw shape_error{
        says(how, fmt::format("has rank {}, but no shape or no lanes", described.rank))};
  }
  const int lanes = how.allows_opaque ? 1 : described.lanes;
  dims shape;
  for (int axis = 0; axis < described.rank; ++axis) shape.push_back(described.shape[axis]);
  if (lanes > 1) shape.push_back(lanes);
  dims strides = described.strides == nullptr || lanes > 1 ? layout{type, shape}.strides() : shape;
  for (int axis = 0; described.strides != nullptr && axis < described.rank; ++axis) {
    if (__builtin_mul_overflow(described.strides[axis], type.size() * lanes, &strides[axis])) {
      throw shape_error{says(how, "has a stride that overflows 64 bits")};
    }
  }
  return {type, shape, strides, static_cast<std::int64_t>(described.byte_offset)};
}

}  // namespace

any_view view_of(const tensor& described, const import_options& how) {
  const layout elements = layout_of(described, how);
  switch (described.device_type) {
    case cpu:
    case cuda_host:
      return host_view(described.data, elements);
    case cuda:
    case cuda_managed: {
      const device where{device_kind::cuda, described.device_index};
      return how.trusts_address
                 ? restride::cuda::borrow_view_unchecked(described.data, elements, where)
                 : restride::cuda::borrow_view(described.data, elements, where);
    }
    default:
      throw device_error{
          says(how, fmt::format("is on DLPack's device type {}, which is neither the host nor CUDA",
                                described.device_type))};
  }
}

tensor describe(std::string_view operation, const any_view& elements, dims& shape, dims& strides) {
  const dtype type = elements.dtype();
  if (type.is_opaque())
    throw type_error{fmt::format("{}: DLPack has no type for {}", operation, type.name())};
  shape = strides = elements.shape();
  for (int axis = 0; axis < elements.rank(); ++axis) {
    if (shape[axis] > 1 && elements.stride(axis) % type.size() != 0) {
      throw shape_error{fmt::format("{}: strides {} do not count whole elements of {}", operation,
                                    elements.strides().to_string(), type.name())};
    }
    strides[axis] = elements.stride(axis) / type.size();
  }
  tensor described{.data = nullptr,
                   .device_type = type_of(elements.device()),
                   .device_index = elements.device().index(),
                   .rank = elements.rank(),
                   .code = type.facts().dlpack_code,
                   .bits = static_cast<std::uint8_t>(type.size() * 8),
                   .lanes = 1,
                   .shape = shape.begin(),
                   .strides = strides.begin(),
                   .byte_offset = 0};
  if (elements.size() == 0) return described;
  const bool is_opencl = described.device_type == opencl;
  described.data = is_opencl ? memory_of(elements).base : elements.data();
  described.byte_offset = is_opencl ? memory_of(elements).offset : 0;
  return described;
}

}  // namespace restride::detail::dlpack
