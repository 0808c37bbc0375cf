#pragma once

// Whether elements share a byte. The answer is exact for slices, flips and permutations of one
// array, at any size. For stranger strides, what a bounded search cannot decide is an overlap.
// Nothing here allocates.

#include <cstdint>

#include <restride/layout.hpp>

namespace restride::detail {

/// The element of `b` whose indices are all zero lies `distance` bytes after that of `a`. The
/// layouts' own offsets play no part.
[[nodiscard]] bool may_overlap(const layout& a, const layout& b, std::int64_t distance);

[[nodiscard]] bool may_overlap_itself(const layout& elements);

}  // namespace restride::detail
