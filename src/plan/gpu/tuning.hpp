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
inline constexpr std::array slots_per_thread{2, 3, 4, 6, 8};  // The block sizes that are tried.
inline constexpr std::size_t timed_tiles = 24;                // For `plan_effort::measure`.

// After this much traffic, a line is as likely to have left the cache as not.
inline constexpr double cache_reach_bytes = 12e6;
// What a near neighbour is worth to a run that shares no line with it, only a page of DRAM.
inline constexpr double page_locality_bytes = 16;
// What a sector that two tiles write costs if they are far apart, in bytes of traffic.
inline constexpr double split_sector_bytes = 512;

// What one multiprocessor of an H100 holds. Lean kernels neither shift their loads nor convert.
inline constexpr double resident_blocks = 32;
inline constexpr double resident_threads = 1280;
inline constexpr double resident_lean_threads = 1536;
inline constexpr double resident_shared_bytes = 228 << 10;

// Rough instruction counts, relative to an aligned load of one slot.
inline constexpr double shifted_load_work = 2;
inline constexpr double store_work = 0.7;
inline constexpr double shifted_store_work = 2;
inline constexpr double gather_work = 0.12;  // For each element.
inline constexpr double start_work = 2;      // For each thread.
inline constexpr double walk_work = 0.6;     // For each thread and axis.

/// The terms of tile_cost.cpp. Most count something for each useful byte.
enum cost_term : std::uint8_t {
  base,
  gaps_read,
  lines_shared_in_source,
  sectors_split,
  sectors_split_far_apart,
  bursts_shared_in_destination,
  short_source_runs,
  shifted_stores,
  shifted_loads,
  empty_edges,
  instructions,
  exposed_latency,
  few_resident_threads,
  long_store_phase,
  large_tiles,
};

/// Aligned tiles are limited by DRAM alone, and shifted ones by the multiprocessors too.
struct cost_weight {
  double aligned;
  double shifted;
};

/// In the order of `cost_term`, as bench/fit_tile_cost.py prints them.
inline constexpr std::array<cost_weight, large_tiles + 1> cost_weights{{
    {1.04376, 0.95854},  // base
    {0.09741, 0.19133},  // gaps_read
    {0.01596, 0.04491},  // lines_shared_in_source
    {0.00000, 1.37812},  // sectors_split
    {3.22817, 0.00000},  // sectors_split_far_apart
    {0.03248, 0.00293},  // bursts_shared_in_destination
    {0.00000, 0.32068},  // short_source_runs
    {0.00000, 0.02099},  // shifted_stores
    {0.00000, 0.00789},  // shifted_loads
    {0.00000, 0.02998},  // empty_edges
    {0.00000, 0.00210},  // instructions
    {0.00881, 0.00784},  // exposed_latency
    {0.00544, 0.14957},  // few_resident_threads
    {0.00496, 0.00000},  // long_store_phase
    {0.00000, 0.01588},  // large_tiles
}};

}  // namespace restride::detail::gpu::tuning
