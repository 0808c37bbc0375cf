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
// Such padding recurs every line, so runs this long are kept apart unless they fill whole lines.
inline constexpr std::int64_t shortest_padded_run_bytes = 512;
// Beyond so many passes, shared memory is the limit, and a few more tiles are padded to find a
// better one.
inline constexpr double crowded_passes_per_byte = 1.5;
inline constexpr double crowding_weight = 0.25;
inline constexpr std::size_t most_padded_tiles = 8;
inline constexpr std::int64_t narrowest_split_unit = 4;
inline constexpr double passes_worth_rotating = 8;
inline constexpr std::array slots_per_thread{2, 3, 4, 6, 8};  // The block sizes that are tried.
inline constexpr std::size_t timed_tiles = 24;                // For `plan_effort::measure`.
inline constexpr std::size_t timed_walks = 8;                 // Likewise.

// With this many bytes between gaps, fetching the next line as well wastes little.
inline constexpr std::int64_t dense_source_bytes = 4096;
inline constexpr std::int64_t fetched_bytes = 256;  // What a load then brings to the cache.

// The traffic of tiles that run at about the same time, and of those that meet in the cache.
inline constexpr double concurrent_bytes = 4 << 20;
inline constexpr double cached_bytes = 32 << 20;
// Short writes that lie a multiple of a large power of two apart crowd into part of the DRAM.
inline constexpr std::int64_t least_aliasing_bytes = 128 << 10;
inline constexpr std::int64_t aliasing_period_bytes = 512 << 10;
inline constexpr int most_walk_forks = 5;  // After so many choices, a walk follows the destination.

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
    {0.857194, 0.870434},  // base
    {0.047021, 0.000000},  // gaps_read
    {0.023630, 0.049117},  // lines_shared_in_source
    {0.885520, 2.261860},  // sectors_split
    {0.000000, 0.082904},  // bursts_shared_in_destination
    {0.014234, 0.018964},  // source_runs
    {0.008328, 0.003742},  // destination_runs
    {0.069031, 0.000000},  // short_source_runs
    {0.074110, 0.019453},  // short_destination_runs
    {0.000000, 0.000574},  // instructions
    {0.000000, 0.000076},  // too_many_instructions
    {0.000000, 0.005221},  // bank_conflicts
    {0.026927, 0.015332},  // exposed_latency
    {0.068120, 0.093943},  // many_resident_bytes
    {0.054401, 0.000000},  // little_cache_left
    {0.070944, 0.054832},  // few_resident_threads
}};

/// The terms of walk_cost.cpp. Each is weighted by its side's share of the traffic.
enum walk_term : std::uint8_t {
  lines_read_twice,
  lines_written_twice,
  sectors_written_apart,
  scattered_reads,
  scattered_writes,
  aliased_writes,
};

/// In the order of `walk_term`, likewise.
inline constexpr std::array<double, aliased_writes + 1> walk_weights{
    0.309776,  // lines_read_twice
    0.698405,  // lines_written_twice
    4.126707,  // sectors_written_apart
    0.002027,  // scattered_reads
    0.012255,  // scattered_writes
    0.115240,  // aliased_writes
};

}  // namespace restride::detail::gpu::tuning
