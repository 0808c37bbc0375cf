#pragma once

#include <cstdint>
#include <optional>

#include "plan/common/copy_problem.hpp"

namespace restride::detail {

/// What a copy engine can do in one command: slices of rows of bytes.
struct row_copy {
  struct spacing {
    std::int64_t pitch = 0;       ///< Bytes from a row to the next; at least `row_bytes`.
    std::int64_t slice_rows = 1;  ///< Pitches from a slice to the next; at least `rows`.
  };

  std::int64_t row_bytes = 0;
  std::int64_t rows = 1;
  std::int64_t slices = 1;
  spacing source{};
  spacing destination{};
};

/// The problem in that form, if it has one. The rows start after the problem's shifts.
std::optional<row_copy> as_row_copy(const copy_problem& problem);

}  // namespace restride::detail
