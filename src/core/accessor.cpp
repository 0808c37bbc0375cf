#include <utility>

#include <fmt/core.h>
#include <restride/detail/accessor.hpp>
#include <restride/error.hpp>

#include "core/placement.hpp"

namespace restride::detail {

void require_accessible(const char* operation, const any_const_view& elements, device_kind wanted,
                        std::size_t alignment) {
  const bool on_host = wanted == device_kind::cpu;
  if (elements.device().kind() != wanted) {
    throw device_error{fmt::format("{}: the view is on {}, not on {}", operation,
                                   elements.device().to_string(),
                                   on_host ? "the cpu" : "a CUDA device")};
  }
  std::uint64_t low_bits = first_element(elements) - address{};
  for (int axis = 0; axis < elements.rank(); ++axis) {
    if (elements.shape()[axis] > 1) low_bits |= elements.strides()[axis];
  }
  if (elements.size() > 0 && low_bits % alignment != 0) {
    throw argument_error{fmt::format("{}: the elements of {} at {} are not all aligned to {} bytes",
                                     operation, describe(elements), elements.data(), alignment)};
  }
}

void require_32_bit_offsets(const layout& elements) {
  const auto require_fit = [](const char* what, std::int64_t value) {
    if (std::in_range<std::int32_t>(value)) return;
    throw shape_error{fmt::format(
        "accessor: the view has {} of {}, which does not fit a 32-bit index type", what, value)};
  };
  for (int axis = 0; axis < elements.rank(); ++axis) {
    require_fit("an extent", elements.extent(axis));
    require_fit("a stride", elements.stride(axis));
  }
  if (elements.size() == 0) return;
  // Every partial sum of an element's offset lies between these two.
  const byte_range reach = elements.footprint();
  require_fit("a byte offset", reach.begin - elements.offset());
  require_fit("a byte offset", reach.end - elements.dtype().size() - elements.offset());
}

}  // namespace restride::detail
