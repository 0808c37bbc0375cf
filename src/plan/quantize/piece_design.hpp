#pragma once

// How the quantising kernel's direct variant cuts rows into pieces, and shares those among threads.

#include <optional>

#include "plan/quantize/quantize_problem.hpp"

namespace restride::detail::gpu {

struct piece_design {
  int slots;  ///< For each thread.
  int threads;
  std::int64_t blocks;
  kernels::piece_tiling args;
  bool has_fine_scales;           ///< One for each slot.
  std::int64_t source_alignment;  ///< That the array's first element needs.
  std::int64_t destination_alignment;
};

/// Nothing if tiles must do it, or would be faster.
std::optional<piece_design> design_pieces(const quantize_problem& problem,
                                          const device_traits& traits);

}  // namespace restride::detail::gpu
