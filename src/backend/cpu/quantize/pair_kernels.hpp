#pragma once

// The loops over elements of four bits, which come in pairs.

#include <cstddef>
#include <cstdint>

#include "backend/cpu/quantize/block_kernels.hpp"

namespace restride::detail::cpu {

inline constexpr std::int64_t most_paired_elements = 4096;
/// So many entries may be read past the last of a run's factors or zeros.
inline constexpr std::int64_t spare_values = 16;

/// An even number of elements.
struct paired_run {
  const std::byte* source;
  std::byte* result;
  std::int64_t count;
  const float* factors;
  const float* zeros;
  std::int64_t run;        ///< The elements that share those: 1, or an even number.
  std::int64_t first_run;  ///< The same, for the first.
  std::int64_t ahead;      ///< The source is prefetched this many bytes further on.
  factor_kind factors_are;
};

using pair_kernel = void (*)(const kernels::scale_args& rules, const paired_run& run);

/// `wide` is not float64.
pair_kernel best_pair_kernel(dtype wide, bool widens, four_bits stored);

}  // namespace restride::detail::cpu
