#pragma once

// The loops over a tile's scales, and over elements of four bits.

#include <cstddef>
#include <cstdint>
#include <span>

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

inline constexpr std::int64_t most_paired_elements = 1024;

/// An even number of elements.
struct paired_run {
  const std::byte* source;
  std::byte* result;
  std::int64_t count;
  const float* factors;
  const float* zeros;
  std::int64_t run;        ///< The elements that share those: 1, or an even number.
  std::int64_t first_run;  ///< The same, for the first.
  bool needs_care;
};

struct block_kernels {
  /// Computes any scales, and makes the factors. Gives whether those need care.
  bool (*make_factors)(const kernels::scale_args& rules, float harmless,
                       const block_tables& tables);
  /// Null unless the narrow side has four bits.
  void (*scale_pairs)(const kernels::scale_args& rules, const paired_run& run);
};

/// `wide` is not float64.
block_kernels best_block_kernels(const quantize_problem& problem, dtype wide);

}  // namespace restride::detail::cpu
