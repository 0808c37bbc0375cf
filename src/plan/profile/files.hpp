#pragma once

// How files are read and written. Chosen with `make bench ONLY=files`.

#include <cstdint>

namespace restride::detail::file_tuning {

/// A shorter run is read through its addresses, and a longer one by a system call.
inline constexpr std::int64_t shortest_read_bytes = 32 << 10;
/// A copy of this much makes a disk read far ahead: 0.16 s for 1 GiB, in place of 0.20.
inline constexpr std::int64_t far_reading_bytes = 2 << 20;
/// What one thread reads at a time, into host memory.
inline constexpr std::int64_t read_piece_bytes = 2 << 20;
/// What one thread unmaps at a time, when a file is closed.
inline constexpr std::int64_t unmapped_piece_bytes = 16 << 20;

/// With runs this long, a disk and the system calls are near their best.
inline constexpr std::int64_t long_file_run_bytes = 256 << 10;
inline constexpr std::int64_t long_memory_run_bytes = 1 << 10;
/// A block of this size repays its calls, and stays in a cache until it is written.
inline constexpr std::int64_t enough_block_bytes = 4 << 20;
/// From a GPU, one of this size is still in its core's own cache while the file is locked for it.
inline constexpr std::int64_t enough_downloaded_block_bytes = 1 << 20;
/// Another library's array costs more for each call, and shares a large one among its own threads.
inline constexpr std::int64_t enough_sliced_block_bytes = 32 << 20;
/// Even where the runs are short, larger blocks than this gain little.
inline constexpr std::int64_t most_block_bytes = 256 << 20;
/// So many blocks keep a disk that reads, the cores and a disk that writes all busy.
inline constexpr std::int64_t fewest_blocks_at_once = 3;
/// Statistics reduce so many elements of a block to each result, since merging one is slow.
inline constexpr std::int64_t wanted_reduced_elements = 256;

}  // namespace restride::detail::file_tuning
