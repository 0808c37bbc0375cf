#pragma once

// The GPU planner's limits and rough counts, chosen from measurements on an H100. What is fitted is
// in profile.hpp.

#include <array>
#include <cstdint>

namespace restride::detail::gpu::tuning {

// Sizes of tiles and arrays count the wider of the two element types.
inline constexpr std::int64_t smallest_batched_tiles_bytes = 64 << 10;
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
inline constexpr double passes_worth_swizzling = 8;
inline constexpr std::array slots_per_thread{2, 3, 4, 6, 8};  // The block sizes that are tried.
inline constexpr std::size_t timed_tiles = 24;                // For `plan_effort::measure`.
inline constexpr std::size_t timed_designs = 12;              // Likewise.
inline constexpr double least_timed_clocks = 20000;           // Likewise.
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

inline constexpr int resident_tile_threads = 1280;  // What the tile kernel's registers allow.
inline constexpr std::int64_t reserved_shared_bytes = 1024;  // By the driver, for each block.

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

// What the direct kernel and the transposing kernel are tried with.
inline constexpr std::array tableless_threads{64, 128, 256};
inline constexpr std::array<std::int64_t, 4> transposed_run_bytes{64, 128, 256, 512};
inline constexpr double large_copy_cache_share = 0.5;  // Of traffic, from which a copy is large.
inline constexpr std::array<std::int64_t, 3> small_copy_tile_bytes{2 << 10, 4 << 10, 8 << 10};
inline constexpr std::array<std::int64_t, 3> large_copy_tile_bytes{4 << 10, 8 << 10, 16 << 10};
inline constexpr std::array transposing_iterations{1, 2, 4, 8};
inline constexpr double least_block_share =
    0.22;  // Of the largest. Smaller ones take one iteration.
inline constexpr std::int64_t fewest_lines_to_share_out = 16;  // Among iterations.
inline constexpr std::int64_t widest_column_step = 8;          // Bytes, since gaps are staged too.
inline constexpr std::int64_t widest_joined_rows = 128;        // That are loaded as one run.
inline constexpr double most_fetched_in_vain = 0.25;

// The scales of launch_cost.cpp's terms.
inline constexpr std::int64_t burst_bytes = 64;  // The least that DRAM delivers.
inline constexpr std::int64_t page_bytes = 1024;
inline constexpr std::int64_t distant_read_bytes = 16 << 10;
inline constexpr std::int64_t distant_write_bytes = 2 << 10;
inline constexpr std::int64_t remote_write_bytes = 256 << 10;
inline constexpr double reused_cache_share = 0.25;
inline constexpr double start_clocks = 3800;  // What a plain kernel with next to no traffic takes.
inline constexpr double load_clocks = 1000;
inline constexpr double instruction_clocks = 4;  // From one to the next that needs its result.
inline constexpr double instructions_per_clock = 4;
inline constexpr double block_start_clocks = 100;
// Tables take some hundred microseconds to make, so they must promise this much in every run.
inline constexpr double least_clocks_saved_by_tables = 500;

// For the row kernel to take a copy with gaps. Fewer elements do not pay for its start.
inline constexpr std::int64_t largest_gapped_element = 2;
inline constexpr std::int64_t fewest_gapped_elements = 1 << 18;

}  // namespace restride::detail::gpu::tuning
