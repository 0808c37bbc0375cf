#pragma once

// The vector loops of quantising. Rows are contiguous, and may have any length and alignment.

#include <cstddef>
#include <cstdint>

#include <restride/dtype.hpp>

namespace restride::detail::cpu {

struct scaled_row {
  const std::byte* source;
  std::byte* result;
  std::int64_t count;
  const float* scales;
  std::int64_t run;    ///< The elements that share a scale: 1, or at least `cast_block`.
  std::int64_t ahead;  ///< The source is prefetched this many bytes further on.
  float highest;       ///< Of the result's type.
  /// Whether a scale may be NaN, or a result may pass `highest`. A given divisor always may.
  bool needs_care;
};

/// A maximum is the bits of a magnitude. As integers those are in order, with NaNs last.
struct quantize_kernels {
  /// Raises each of `maxima`, which have the source's type, to the magnitude of its element.
  void (*raise_each)(const std::byte* source, std::int64_t count, std::byte* maxima);
  /// Raises one of `maxima` for each `run` of elements.
  void (*raise_runs)(const std::byte* source, std::int64_t count, std::int64_t run,
                     std::uint32_t* maxima);
  void (*scale_row)(const scaled_row& row);
};

/// Neither type is float64. uint8 stands for four bits, which have no `scale_row`.
quantize_kernels best_quantize_kernels(dtype source, dtype destination);

}  // namespace restride::detail::cpu
