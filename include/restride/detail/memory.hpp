#pragma once

#include <cstddef>
#include <cstdint>

#include <restride/device.hpp>
#include <restride/layout.hpp>

namespace restride::detail {

/// The block of memory that a layout's offsets count from.
struct memory {
  restride::device device;
  void* base = nullptr;     ///< An address, or on OpenCL a `cl_mem`.
  std::uint64_t owner = 0;  ///< The id of the stream that will free it; 0 if it is borrowed.
};

/// The way to a view's memory, and to a view of any memory. Nothing is checked.
struct view_access {
  template <class View>
  static const memory& memory_of(const View& elements) noexcept {
    return elements.memory_;
  }
  template <class View>
  static View make(const memory& block, const layout& elements) {
    return View{block, elements};
  }
};

template <class View>
const memory& memory_of(const View& elements) noexcept {
  return view_access::memory_of(elements);
}

template <class View>
View make_view(const memory& block, const layout& elements) {
  return view_access::make<View>(block, elements);
}

/// Throws `device_error` on OpenCL, whose buffers have no address.
void* address_of(const memory& block, std::int64_t offset);

/// Throws `argument_error` if `data` is null and there are elements.
memory borrow_host_memory(const void* data, const layout& elements);

/// `inner`, with its offset counted from that of `outer`. Throws `range_error` if it sticks out.
layout place_within(const layout& outer, const layout& inner);

/// Throws `type_error` or `shape_error` unless `elements` has this type and rank.
void require_type_and_rank(const layout& elements, dtype type, std::size_t rank);

}  // namespace restride::detail
