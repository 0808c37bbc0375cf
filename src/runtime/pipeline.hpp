#pragma once

// The one way that bytes cross a bus, unless they are in pinned memory already. They go in chunks,
// each through a pinned buffer of a ring:
//
//   up:            threads pack the chunk's pieces  ->  the GPU receives it
//   down:          the GPU sends the chunk          ->  threads unpack its pieces
//   between GPUs:  one sends it                     ->  the other receives it
//
// Several chunks are under way at once. The calling thread makes every call of a driver, and takes
// pieces in between. No thread waits for another to finish a chunk before it starts on the next.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backend/backend.hpp"

namespace restride::detail {

/// One run of a transfer.
class pipeline_job : public interface {
 public:
  /// Queues what brings a chunk from `sender` into its buffer.
  virtual void send(std::int64_t chunk, std::byte* buffer) const = 0;
  /// Queues what takes it from there to `receiver`.
  virtual void receive(std::int64_t chunk, std::byte* buffer) const = 0;
  /// Does the host's part of a piece, on any thread. The buffer is its chunk's.
  virtual void move_piece(std::int64_t piece, std::byte* buffer) const = 0;

  stream_backend* sender = nullptr;  ///< Null for the host.
  stream_backend* receiver = nullptr;
  std::int64_t bytes = 0;                    ///< Of all the chunks.
  std::int64_t chunk_bytes = 0;              ///< Of the largest.
  std::span<const std::int64_t> piece_ends;  ///< For each chunk, the number after its last piece's.
  /// Of the host's destinations, in the order that they are written. Each is one huge page.
  std::vector<std::byte*> absent_pages;
  bool reads_files = false;
};

/// It returns once the host's memory has been read or written. The GPUs may still have work.
void run_pipeline(const pipeline_job& job);

}  // namespace restride::detail
