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

}  // namespace restride::detail::cpu
