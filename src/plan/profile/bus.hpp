#pragma once

// How transfers are cut up. Chosen with `make bench ONLY=bus,pinned_pages` on an H100 with 16
// cores.

#include <cstddef>
#include <cstdint>

namespace restride::detail::bus_tuning {

/// A chunk is what one command sends. With so many, the first and the last cost little.
inline constexpr std::int64_t wanted_chunks = 12;
inline constexpr std::int64_t smallest_chunk_bytes = 256 << 10;
inline constexpr std::int64_t largest_chunk_bytes = 8 << 20;
/// A piece is what one thread packs at a time.
inline constexpr std::int64_t wanted_pieces_in_chunk = 16;
inline constexpr std::int64_t smallest_piece_bytes = 32 << 10;
inline constexpr std::int64_t largest_piece_bytes = 256 << 10;
inline constexpr std::int64_t bytes_that_repay_a_helper = 96 << 10;
/// More only contend for memory, unless they have pages to populate.
inline constexpr std::int64_t most_packing_threads = 12;
inline constexpr std::int64_t most_reading_threads = 16;  ///< A system call copies more slowly.
/// A longer list of indices goes up through the pipeline, and is not kept with the call's values.
inline constexpr std::int64_t longest_kept_list = 4096;
/// Up to this size, an upload is packed with streaming stores.
inline constexpr std::int64_t largest_streamed_upload_bytes = 64 << 20;
/// With more parcels, a chunk is one command, and a kernel takes them to their places.
inline constexpr std::size_t most_commands_for_chunk = 3;
/// Smaller pinned arrays of a batch share a kernel.
inline constexpr std::int64_t smallest_sent_alone_bytes = 512 << 10;
/// Shorter runs waste most of what a kernel reads over the bus, or of what a thread packs at once.
inline constexpr std::int64_t shortest_run_bytes = 64;
/// A CPU needs runs of many kilobytes to stream well. A GPU is content with a few cache lines.
inline constexpr std::int64_t host_run_favour = 64;
/// The blocks of a kernel that works on pinned memory. They fill the bus, and leave the GPU to
/// others.
inline constexpr int pinned_blocks = 8;

}  // namespace restride::detail::bus_tuning
