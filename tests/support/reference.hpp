#pragma once

// What a copy must write, one element at a time, and how a result is held against that.

#include <cstddef>
#include <cstdint>
#include <vector>

#include <gtest/gtest.h>

#include <restride/copy.hpp>

namespace restride::test {

using bytes = std::vector<std::byte>;

/// Calls `visit(index, offset in a, offset in b)` in row-major order. The shapes are equal.
template <class Visit>
void for_each_element(const layout& a, const layout& b, const Visit& visit) {
  dims index = a.shape();
  for (auto& i : index) i = 0;
  std::int64_t in_a = a.offset();
  std::int64_t in_b = b.offset();
  for (std::int64_t left = a.size(); left > 0; --left) {
    visit(index, in_a, in_b);
    for (int axis = a.rank() - 1; axis >= 0; --axis) {
      const bool wraps = index[axis] + 1 == a.shape()[axis];
      const std::int64_t move = wraps ? -index[axis] : 1;
      index[axis] += move;
      in_a += move * a.strides()[axis];
      in_b += move * b.strides()[axis];
      if (!wraps) break;
    }
  }
}

/// Whether a copy computes its results, where it would otherwise keep the bits.
bool converts(dtype from, dtype to, const copy_options& options);

/// `copy`, naively, for a valid request on host views that do not overlap.
void reference_copy(const any_const_view& source, const any_view& destination,
                    const copy_options& options = {});

/// Whether two buffers hold the same bytes, in `elements` and around them. If the elements were
/// `converted`, any NaN matches any other.
testing::AssertionResult same_contents(const bytes& expected, bytes actual, const layout& elements,
                                       bool converted);

}  // namespace restride::test
