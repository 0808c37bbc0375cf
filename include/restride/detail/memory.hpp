#pragma once

#include <cstddef>
#include <cstdint>

#include <restride/device.hpp>
#include <restride/layout.hpp>

namespace RESTRIDE_EXPORT restride {
namespace detail {

class mapped_file;

/// A block of memory, and the place in it that a layout's offsets count from.
struct memory {
  restride::device device;
  void* base = nullptr;               ///< An address, or on OpenCL a `cl_mem`.
  bool is_owned = false;              ///< By an array; otherwise it is borrowed.
  std::int64_t offset = 0;            ///< Of that place, in bytes from `base`.
  const mapped_file* file = nullptr;  ///< Whose bytes these are, if any's.
};

/// `block`, with its place moved to the first of `elements`. An empty layout's may be anywhere, so
/// the sum wraps.
inline memory at_first_element(memory block, const layout& elements) noexcept {
  block.offset = static_cast<std::int64_t>(static_cast<std::uint64_t>(block.offset) +
                                           static_cast<std::uint64_t>(elements.offset()));
  return block;
}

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
  static void clear_offset(layout& elements) noexcept { elements.offset_ = 0; }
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
void* address_of(const memory& block);

/// Throws `argument_error` if `data` is null and there are elements.
memory borrow_host_memory(const void* data, const layout& elements);

/// For host memory that was just allocated and is about to be filled. Faults on small pages take
/// several times as long as filling them does.
void prefer_huge_pages(void* first, std::int64_t bytes) noexcept;

/// `inner`, with no offset if it is empty. Throws `range_error` if it sticks out of `outer`.
layout place_within(const layout& outer, const layout& inner);

/// Throws `type_error` or `shape_error` unless `elements` has this type and rank.
void require_type_and_rank(const layout& elements, dtype type, std::size_t rank);

}  // namespace detail
}  // namespace RESTRIDE_EXPORT restride
