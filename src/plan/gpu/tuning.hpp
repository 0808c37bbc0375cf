#pragma once

// Every constant of the GPU planner that comes from a measurement. docs/planner.md says how they
// are measured.

#include <array>
#include <cstdint>

namespace restride::detail::gpu::tuning {

// Sizes of tiles and arrays count the wider of the two element types.
inline constexpr std::int64_t smallest_tiled_array_bytes = 64 << 10;
inline constexpr std::int64_t largest_tile_bytes = 38 << 10;
inline constexpr std::int64_t small_tile_bytes = 4 << 10;
inline constexpr std::int64_t tile_size_range = 10;  // The largest candidate over the smallest.
inline constexpr std::int64_t most_destination_slots = 4096;
inline constexpr std::int64_t shortest_run_bytes = 32;
inline constexpr std::int64_t short_axis_tiles = 16;  // Longer axes are cut at powers of two only.
// Tiles overlap only where that wastes no more than this share of them.
inline constexpr std::int64_t least_extent_over_overlap = 8;
inline constexpr std::int64_t slots_per_thread = 4;

// After this much traffic, a line is as likely to have left the cache as not.
inline constexpr double cache_reach_bytes = 12e6;
// What a near neighbour is worth to a run that shares no line with it, only a page of DRAM.
inline constexpr double page_locality_bytes = 16;
// What a sector that two tiles write costs if they are far apart, in bytes of traffic.
inline constexpr double split_sector_bytes = 512;

}  // namespace restride::detail::gpu::tuning
