#pragma once

// The loops over a tile's scales.

#include <cstdint>

#include "plan/quantize/quantize_problem.hpp"

namespace restride::detail::cpu {

/// Each has an entry for each block of a tile.
struct block_tables {
  const std::uint32_t* maxima;  ///< As the bits of the tile's type. Null if the scales are given.
  const float* zeros;           ///< Null unless the elements are integers of four bits.
  float* scales;
  float* factors;
  std::int64_t count;
  float tensor_scale;
};

enum class factor_kind : std::uint8_t {
  exact,  ///< Harmless, and bfloat16 holds their products with e2m1.
  harmless,
  risky,  ///< A result may be NaN, or need to saturate.
};

/// Computes any scales, and makes the factors.
using factor_kernel = factor_kind (*)(const kernels::scale_args& rules, float harmless,
                                      const block_tables& tables);

/// `wide` is not float64.
factor_kernel best_factor_kernel(dtype wide, bool widens);

}  // namespace restride::detail::cpu
