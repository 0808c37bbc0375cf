#pragma once

// Among many views, the few pairs that might share a byte.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "core/placement.hpp"

namespace restride::detail {

struct placed_view {
  const layout* elements;  ///< Not empty. Its own offset plays no part.
  std::uintptr_t buffer;   ///< Views of different buffers are disjoint.
  std::int64_t first;      ///< Where in it the element lies whose indices are all zero.
  bool is_written;
};

[[nodiscard]] inline placed_view place_view(const memory& block, const layout& elements,
                                            bool is_written) {
  const void* const buffer = buffer_of(block);
  return {&elements, reinterpret_cast<std::uintptr_t>(buffer),
          first_element(block) - address{const_cast<void*>(buffer)}, is_written};
}

/// Calls `compare(written, other)` with the positions of, at least, every two views that share a
/// byte and of which one is written. For the slices of an array the time is near-linear.
void for_each_suspect_pair(std::span<const placed_view> views,
                           const std::function<void(std::size_t, std::size_t)>& compare);

}  // namespace restride::detail
