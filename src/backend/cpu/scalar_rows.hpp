#pragma once

// Loops over single elements, for what the vector kernels leave.

#include <cstddef>
#include <cstdint>

#include "backend/cpu/kernels.hpp"

namespace restride::detail::cpu {

/// Casts `count` contiguous elements of any types.
void cast_one_by_one(const element_operation& operation, const std::byte* source, std::byte* result,
                     std::int64_t count, const row_coefficients& coefficients);

/// The same with a vector kernel, if there is one and `count` is enough for it.
inline void cast_elements(cast_kernel kernel, const element_operation& operation,
                          const std::byte* source, std::byte* result, std::int64_t count,
                          const row_coefficients& coefficients) {
  (kernel != nullptr && count >= cast_block ? kernel : cast_one_by_one)(operation, source, result,
                                                                        count, coefficients);
}

}  // namespace restride::detail::cpu
