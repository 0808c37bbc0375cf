#pragma once

// Every constant of the GPU planner that comes from a measurement. docs/gpu-copies.md says how they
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
inline constexpr std::int64_t least_runs_over_borrowed = 3;
inline constexpr std::int64_t shortest_borrowing_run_bytes = 128;
// Passes of shared memory, for a warp's gather of one slot each. Loads go through registers where
// that avoids more than so many for each byte of a lane's traffic.
inline constexpr std::int64_t most_passes_per_byte = 1;
inline constexpr std::int64_t narrowest_split_unit = 4;
inline constexpr double passes_worth_rotating = 8;
inline constexpr std::array slots_per_thread{2, 3, 4, 6, 8};  // The block sizes that are tried.
inline constexpr std::size_t timed_tiles = 24;                // For `plan_effort::measure`.

// With this many bytes between gaps, fetching the next line as well wastes little.
inline constexpr std::int64_t dense_source_bytes = 4096;
inline constexpr std::int64_t fetched_bytes = 256;  // What a load then brings to the cache.
// What a near neighbour is worth to a destination run that shares only a page of DRAM with it.
inline constexpr double page_locality_bytes = 256;
// An axis of so few tiles is walked first if their runs share this much of the source.
inline constexpr double few_tiles = 16;
inline constexpr double much_shared = 0.25;
// What a sector that two tiles write costs if they are far apart, in bytes of traffic.
inline constexpr double split_sector_bytes = 512;

// What one multiprocessor of an H100 holds.
inline constexpr double resident_blocks = 32;
inline constexpr double resident_threads = 1280;
inline constexpr double resident_shared_bytes = 228 << 10;

// Rough instruction counts, relative to an aligned load of one slot.
inline constexpr double shifted_load_work = 2;
inline constexpr double store_work = 1;
inline constexpr double shifted_store_work = 2.4;
inline constexpr double gather_work = 0.11;   // For each element.
inline constexpr double convert_work = 0.06;  // Likewise.
inline constexpr double channel_work = 0.6;   // For each slot that looks up its scale and bias.
inline constexpr double part_work = 1.5;      // For each thread and part of a run.
inline constexpr double start_work = 5;       // For each thread.
inline constexpr double walk_work = 1.2;      // For each thread and axis.

/// The terms of tile_cost.cpp. Most count something for each useful byte.
enum cost_term : std::uint8_t {
  base,
  gaps_read,
  lines_shared_in_source,
  sectors_split,
  bursts_shared_in_destination,
  source_runs,
  destination_runs,
  short_source_runs,
  short_destination_runs,
  instructions,
  too_many_instructions,
  bank_conflicts,
  exposed_latency,
  many_resident_bytes,
  little_cache_left,
  few_resident_threads,
};

/// Aligned tiles are limited by DRAM alone, and shifted ones by the multiprocessors too.
struct cost_weight {
  double aligned;
  double shifted;
};

/// In the order of `cost_term`, as bench/fit_tile_cost.py prints them.
inline constexpr std::array<cost_weight, few_resident_threads + 1> cost_weights{{
    {0.819086, 0.877037},  // base
    {0.001438, 0.000000},  // gaps_read
    {0.031344, 0.055723},  // lines_shared_in_source
    {2.403722, 2.044436},  // sectors_split
    {0.000000, 0.186037},  // bursts_shared_in_destination
    {0.000000, 0.017097},  // source_runs
    {0.005150, 0.031631},  // destination_runs
    {0.096751, 0.000000},  // short_source_runs
    {0.063587, 0.000000},  // short_destination_runs
    {0.004263, 0.000000},  // instructions
    {0.000000, 0.000094},  // too_many_instructions
    {0.000000, 0.002855},  // bank_conflicts
    {0.017087, 0.009595},  // exposed_latency
    {0.102711, 0.081883},  // many_resident_bytes
    {0.018975, 0.000000},  // little_cache_left
    {0.072506, 0.077799},  // few_resident_threads
}};

}  // namespace restride::detail::gpu::tuning
