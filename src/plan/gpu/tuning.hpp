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
  lines_read_twice,
  sectors_split,
  sectors_split_far_apart,
  bursts_shared_in_destination,
  short_source_runs,
  short_destination_runs,
  shifted_stores,
  shifted_loads,
  empty_edges,
  instructions,
  exposed_latency,
  few_resident_threads,
  long_store_phase,
  large_tiles,
};

/// In the order of `cost_term`, as bench/fit_tile_cost.py prints them.
inline constexpr std::array cost_weights{
    0.92,    // base
    0.17,    // gaps_read
    0.05,    // lines_shared_in_source
    0.02,    // lines_read_twice
    1.3,     // sectors_split
    2.3,     // sectors_split_far_apart
    0.05,    // bursts_shared_in_destination
    0.16,    // short_source_runs
    0.0,     // short_destination_runs
    0.045,   // shifted_stores
    0.05,    // shifted_loads
    0.0,     // empty_edges
    0.0016,  // instructions
    0.017,   // exposed_latency
    0.058,   // few_resident_threads
    0.0055,  // long_store_phase
    0.0,     // large_tiles
};
static_assert(cost_weights.size() == large_tiles + 1);

}  // namespace restride::detail::gpu::tuning
