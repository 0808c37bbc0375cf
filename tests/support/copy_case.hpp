#pragma once

#include <cstdint>
#include <functional>
#include <iosfwd>

#include "support/buffer.hpp"
#include "support/reference.hpp"

namespace restride::test {

/// One copy between two buffers. Each layout's offset counts from its buffer's first byte, and by
/// default a buffer ends with its last element, so that a bounds checker sees any over-read.
struct copy_case {
  layout source;
  layout destination;
  copy_options options{};
  std::int64_t source_bytes = source.footprint().end;
  std::int64_t destination_bytes = destination.footprint().end;
  placement source_in = placement::device;
  placement destination_in = placement::device;
  std::uint64_t data_seed = 1;
};

std::ostream& operator<<(std::ostream& out, const copy_case& c);

/// A way to carry out a copy.
using copy_function =
    std::function<void(const stream&, const any_const_view&, const any_view&, const copy_options&)>;

/// Runs the case on seeded data, and holds the whole destination buffer against the reference:
/// elements, padding, and a guard at each end. A failure prints the case.
testing::AssertionResult check_copy(const stream& s, const copy_case& c,
                                    const copy_function& run = copy);

/// The same, with the contents of the source buffer given.
testing::AssertionResult check_copy_of(const bytes& source, const stream& s, const copy_case& c,
                                       const copy_function& run = copy);

inline copy_case transposition(std::int64_t rows, std::int64_t columns) {
  return {layout{dtype::float32, {rows, columns}}.permute({1, 0}),
          layout{dtype::float32, {columns, rows}}};
}

}  // namespace restride::test
