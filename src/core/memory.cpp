#include <fmt/core.h>
#include <restride/detail/memory.hpp>
#include <restride/error.hpp>

#include "core/mapped_file.hpp"
#include "core/placement.hpp"

namespace restride::detail {

void* address_of(const memory& block) {
  if (block.device.kind() == device_kind::opencl) {
    throw device_error{fmt::format("data: the view is on {}, whose buffers have no address",
                                   block.device.to_string())};
  }
  if (block.file != nullptr) block.file->unpack();
  return block.base == nullptr ? nullptr : static_cast<std::byte*>(block.base) + block.offset;
}

memory borrow_host_memory(const void* data, const layout& elements) {
  if (data == nullptr && elements.size() > 0) {
    throw argument_error{fmt::format("host_view: the pointer is null, but shape {} has elements",
                                     elements.shape().to_string())};
  }
  // The view's type remembers whether the elements may be written.
  return {.device = device::cpu(), .base = const_cast<void*>(data)};
}

layout place_within(const layout& outer, const layout& inner) {
  const byte_range allowed = outer.footprint();
  const byte_range wanted = inner.footprint();
  if (inner.size() == 0) return {inner.dtype(), inner.shape(), inner.strides()};
  if (wanted.begin < allowed.begin || wanted.end > allowed.end) {
    throw range_error{fmt::format("as_strided: bytes {} to {} reach outside the view's {} to {}",
                                  wanted.begin, wanted.end, allowed.begin, allowed.end)};
  }
  return inner;
}

std::string describe(const any_const_view& elements) {
  return fmt::format("{} {} with strides {} on {}", elements.dtype().name(),
                     elements.shape().to_string(), elements.strides().to_string(),
                     elements.device().to_string());
}

void require_type_and_rank(const layout& elements, dtype type, std::size_t rank) {
  if (elements.dtype() != type) {
    throw type_error{
        fmt::format("as: the view holds {}, not {}", elements.dtype().name(), type.name())};
  }
  if (static_cast<std::size_t>(elements.rank()) != rank) {
    throw shape_error{fmt::format("as: shape {} has rank {}, not {}", elements.shape().to_string(),
                                  elements.rank(), rank)};
  }
}

}  // namespace restride::detail
