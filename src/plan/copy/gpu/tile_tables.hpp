#pragma once

#include <cstdint>
#include <vector>

#include "kernels/common/types.hpp"
#include "plan/copy/gpu/bank_padding.hpp"
#include "plan/copy/gpu/tile_geometry.hpp"

namespace restride::detail::gpu {

/// What the tile kernel reads. kernels/copy_args.h gives the format.
struct tile_tables {
  std::vector<kernels::edge_limits> edges;
  std::vector<std::uint64_t> source_runs;
  std::vector<std::uint64_t> destination_runs;
  std::vector<std::uint16_t> smem_offsets;
  std::vector<std::uint16_t>
      channels;  ///< Empty, one for each slot of a run, or like `smem_offsets`.
  std::vector<std::uint16_t> row_channels;
  bank_padding padding;
  bool swizzles = false;
  std::int64_t run_origin = 0;
  std::int64_t staging_bytes = 0;
};

/// The bit that marks the last tile along this axis, or 0 if it is like the others.
std::uint8_t edge_bit(const copy_problem& problem, const tile_extents& extents,
                      const tile_geometry& geometry, int axis);

/// Whether every offset within the tile fits its field of the tables.
bool offsets_fit_tables(const copy_problem& problem, const tile_extents& extents,
                        const tile_geometry& geometry);

tile_tables build_tile_tables(const tiling_problem& tiling, const tile_extents& extents,
                              const tile_geometry& geometry, int threads);

}  // namespace restride::detail::gpu
