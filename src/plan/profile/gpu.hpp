#pragma once

// The GPU planners' limits and rough counts. They were chosen by timing on an H100, each part with
// the command at its head. Weights that a script fits are in the file of their architecture.

#include <array>
#include <cstdint>

namespace restride::detail::gpu::tuning {

// ---- Copies: `bench/fit_profile.sh`, and `make bench ONLY=models,sizes,layouts,random`.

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
inline constexpr double sustained_per_clock = 2.6;  // What launch_time.hpp expects of those.
inline constexpr double block_start_clocks = 100;
// Tables take some hundred microseconds to make, so they must promise this much in every run.
inline constexpr double least_clocks_saved_by_tables = 500;

// ---- Mapped copies: `make bench ONLY=everyday,margins,awkward`.

// The slot kernel.
inline constexpr std::int64_t long_run_bytes = 4096;  ///< Most threads find their slots in one.
/// In a transposed source, a tile of slots reads this much of each run.
inline constexpr std::int64_t transposed_slot_run_bytes = 64;
inline constexpr std::int64_t narrow_tile_slots = 4;
inline constexpr std::int64_t shortest_narrow_tile = 8;  ///< With fewer rows, a warp takes one.

// The row kernel.
inline constexpr std::int64_t row_tile_bytes = 24
                                               << 10;   ///< Of shared memory, unless rows are wide.
inline constexpr std::int64_t least_column_bytes = 48;  ///< That pay for mapping an element.
inline constexpr std::int64_t gapped_tile_bytes = 8 << 10;  ///< Of the destination.
inline constexpr std::int64_t smallest_row_tile = 2048;     ///< In elements.
inline constexpr std::int64_t row_tiles_per_sm = 4;
/// Bytes are composed even in aligned rows, unless those are too wide to leave room for it.
inline constexpr std::int64_t widest_composed_byte_row = 256;
inline constexpr std::int64_t most_joined_planes = 16;
inline constexpr std::int64_t most_staged_per_used_byte = 4;
inline constexpr std::int64_t furthest_rows = 1 << 17;  ///< A thread's step over them has 32 bits.
inline constexpr std::int64_t spare_shared_bytes = 1024;  ///< For OpenCL's list of buffers.

/// Cutting a join of many sources for the row kernel must leave each launch so much to do.
inline constexpr std::int64_t fewest_elements_for_a_launch = 1 << 18;
// For the row kernel to take a plain copy with gaps. Fewer elements do not pay for its start.
inline constexpr std::int64_t largest_gapped_element = 2;
inline constexpr std::int64_t fewest_gapped_elements = 1 << 18;

// The check for repeats.
inline constexpr std::int64_t most_entries_checked_by_one_block = 4096;

// Rough counts of a thread's instructions, which choose between the kernels.
inline constexpr double axis_instructions = 40;           ///< To map a slot along one axis.
inline constexpr double slot_instructions = 70;           ///< To move it.
inline constexpr double straddling_instructions = 20;     ///< To move one lane by itself.
inline constexpr double column_instructions = 150;        ///< To map an element of a row.
inline constexpr double staged_element_instructions = 7;  ///< To move it in one row.
inline constexpr double staged_byte_instructions = 1;
inline constexpr double direct_kernel_instructions = 30;  ///< For an element in a slot of its own.
/// With no more than this for each byte of traffic, memory is the limit.
inline constexpr double free_instructions_per_byte = 4;

inline constexpr double mapped_start_instructions = 50;  ///< And the waits for arguments.

// The same for the unit kernel, with `make bench ONLY=real_sizes` too.
namespace units {
inline constexpr double start_instructions = 30;
inline constexpr double axis_instructions = 11;
inline constexpr double search_instructions = 14;
inline constexpr double list_instructions = 24;
inline constexpr double move_instructions = 8;
// Below this no other kernel could save what it takes to design it.
inline constexpr double unrivalled_clocks = 2000;
}  // namespace units

// ---- Batches: `make bench ONLY=batches`.

namespace pieces {
inline constexpr int piece_block_threads = 256;
inline constexpr std::int64_t shortest_striped_axis = 512;  // For each iteration.
inline constexpr std::int64_t elements_per_iteration = 1 << 20;
inline constexpr std::int64_t most_iterations = 4;
}  // namespace pieces

// ---- Block scales: `make bench ONLY=quantize`.

namespace tile_design {
// These were measured on an H100, with bench/quantize.py.
inline constexpr std::int64_t tile_bytes = 32 << 10;  // Of the wide type.
inline constexpr std::int64_t bytes_per_thread = 128;
inline constexpr std::int64_t long_row = 2048;
inline constexpr std::int64_t short_row = 128;
// Tiles shrink until there are so many for each multiprocessor, and until its shared memory holds
// so many.
inline constexpr std::int64_t tiles_per_sm = 12;
inline constexpr std::int64_t tiles_resident = 4;
inline constexpr std::int64_t smallest_tile = 2048;
}  // namespace tile_design

// These were measured with `make bench ONLY=real_sizes,four_bits`.
namespace piece_design {
inline constexpr std::int64_t threads = 128;
inline constexpr std::int64_t two_pass_threads = 256;
inline constexpr std::int64_t measuring_blocks_per_sm = 3;
inline constexpr std::int64_t small_slots_per_sm = 2048;
inline constexpr std::int64_t widening_subgroup = 8;
inline constexpr std::int64_t most_turning_sharers = 4;
inline constexpr double least_busy = 0.7;  // Of the threads' slots, unless the array is small.
}  // namespace piece_design

// ---- Packed samples and calibration: `make bench ONLY=instruments`.

namespace unpacking {
inline constexpr std::int64_t samples_per_thread = 32;
inline constexpr std::int64_t tiles_per_sm = 8;  // With fewer, they shrink.
}  // namespace unpacking

namespace calibration {
inline constexpr std::int64_t most_narrow_frames = 5;  // For each thread.
inline constexpr std::int64_t most_wide_frames = 16;
inline constexpr std::int64_t fewest_threads_per_sm = 1024;
}  // namespace calibration

// ---- Statistics: `make bench ONLY=statistics`.

namespace gpu_launch {
// Batches for a thread that make merging its subgroup cheap beside reading them.
inline constexpr std::int64_t ample_batches = 8;
inline constexpr std::int64_t batches_in_a_merge = 2;  // What a second launch costs.
// Elements from one result to the next, up to which a warp's loads touch few lines.
inline constexpr std::int64_t widest_shallow_step = 8;
}  // namespace gpu_launch

// ---- Frames: `make bench ONLY=frames`.

namespace strips {
inline constexpr std::int64_t threads = 128;
inline constexpr std::int64_t quad_bits = 2;
inline constexpr std::int64_t widest_strip = 128;
/// They share its memory. Some work while the others wait.
inline constexpr std::int64_t blocks_per_sm = 5;
/// A strip is narrowed to leave room for the weights of so many rows.
inline constexpr std::int64_t shortest_band = 32;
inline constexpr double starting_chunks = 1.5;  ///< What a block's start costs.
inline constexpr double last_wave =
    0.35;  ///< The share of a block's time for which the device is half idle.

// A block's time in a small job, over that of its start. These are fitted to 110 random jobs of 1
// to 35 MB, each timed in 50 designs as `make bench ONLY=real_sizes` times it.
namespace small {
inline constexpr double chunk = 0.1;
inline constexpr double row_word = 0.05;
inline constexpr double column_word = 0.01;
inline constexpr double neighbour = 0.1;     ///< What each block on its multiprocessor adds.
inline constexpr double most_pixels = 12e6;  ///< Read and written.
inline constexpr std::int64_t most_prefetched_bytes = 7 << 20;  ///< More delays the first chunks.
inline constexpr std::int64_t most_resident_blocks = 6;
inline constexpr double most_shrink = 8;  ///< That any of the jobs had.
}  // namespace small
}  // namespace strips

// ---- What OpenCL cannot be asked, in terms of what it can: `make bench DEVICE=opencl:0`.

namespace derived {
inline constexpr int resident_largest_blocks = 2;
inline constexpr int registers_per_resident_thread = 32;
/// By Little's law, this and `load_clocks` give the memory's speed.
inline constexpr double bytes_in_flight_per_thread = 6;
/// Some drivers report only their first-level caches.
inline constexpr std::int64_t least_cache_bytes_per_thread = 192;
}  // namespace derived

}  // namespace restride::detail::gpu::tuning
