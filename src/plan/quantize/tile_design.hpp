#pragma once

// How the quantising kernel lays a tile out in shared memory, and shares it among its threads.

#include "kernels/quantize/quantize_types.hpp"
#include "plan/quantize/tiling.hpp"

namespace restride::detail::gpu {

struct tile_design {
  tiling tiles;
  bool takes_two_passes;
  bool has_fine_scales = false;
  int threads = 0;
  std::int64_t shared_bytes = 0;
  bool loads_aligned = false;  ///< If the source's first element is.
  /// With all that concerns one tile.
  kernels::quantize_args args{};

  [[nodiscard]] auto owners() const { return std::tie(tiles); }
};

/// `is_aligned` says whether the destination's first element is, to 16 bytes.
tile_design design_tiles(const quantize_problem& problem, const device_traits& traits,
                         bool is_aligned);

}  // namespace restride::detail::gpu
