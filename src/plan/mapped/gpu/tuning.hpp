#pragma once

// The limits and estimates of mapped copies. They were chosen with bench/everyday.py on an H100.

#include <cstdint>

namespace restride::detail::gpu::tuning {

// The slot kernel.
inline constexpr std::int64_t long_run_bytes = 4096;  ///< Most threads find their slots in one.
/// In a transposed source, a tile of slots reads this much of each run.
inline constexpr std::int64_t transposed_run_bytes = 64;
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

}  // namespace restride::detail::gpu::tuning
