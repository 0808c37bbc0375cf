#pragma once

// The casts that have no kernel of their own.

#include <cstddef>
#include <cstdint>

#include "backend/cpu/kernels.hpp"

namespace restride::detail::cpu {

/// Casts `count` contiguous elements of any types.
void cast_in_stages(const element_operation& operation, const std::byte* source, std::byte* result,
                    std::int64_t count, const row_coefficients& coefficients);

/// The same with its own kernel, if there is one and `count` is enough for it.
inline void cast_elements(cast_kernel kernel, const element_operation& operation,
                          const std::byte* source, std::byte* result, std::int64_t count,
                          const row_coefficients& coefficients) {
  (kernel != nullptr && count >= cast_block ? kernel : cast_in_stages)(operation, source, result,
                                                                       count, coefficients);
}

/// Each element's scale, bias, mean and deviation, as float32 or as float64.
struct value_rows {
  std::array<const std::byte*, 4> values{};
  std::int64_t count;
  bool are_float64;
  bool has_bias;
};

/// Makes the tables of `row_coefficients`, as `normalized` would.
void fold_values(const value_rows& rows, bool to_float64, void* scales, void* biases);

}  // namespace restride::detail::cpu
