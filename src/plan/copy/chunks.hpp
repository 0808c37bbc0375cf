#pragma once

// Cuts copies between two devices into the chunks that cross the bus. A parcel is a box of one
// copy, packed densely in the host's order, which leaves long runs to the CPU and any permutation
// to the GPU. A chunk is one large parcel, or several small ones.

#include <cstdint>
#include <span>
#include <vector>

#include "plan/copy/split_copy.hpp"

namespace restride::detail {

/// One copy between the two devices.
struct transfer {
  placed_copy copy;
  /// Unless 0, the copy is a move that is made so many times. On the host its place is an index of
  /// the run's list times `host_step`, and on the GPU its own number times `device_step`.
  std::int64_t entries = 0;
  std::int64_t host_step = 0;
  std::int64_t device_step = 0;
};

struct parcel {
  std::int64_t transfer;
  std::int64_t kind;  ///< Its place in `chunked_transfers::kinds`.
  /// From the first element of each side to the box's. With a list, that is of entry 0.
  std::int64_t source_offset;
  std::int64_t destination_offset;
  std::int64_t first_entry;
  std::int64_t entries;  ///< They follow each other in the buffer. 1 if there is no list.
  std::int64_t in_chunk = 0;
};

struct chunked_transfers {
  chunked_transfers(std::span<const transfer> transfers, side host);

  [[nodiscard]] std::int64_t bytes_of(const parcel& box) const {
    return kinds[box.kind].buffer_bytes * box.entries;
  }
  [[nodiscard]] std::span<const parcel> chunk(std::size_t number) const {
    const std::size_t first = number == 0 ? 0 : chunk_ends[number - 1];
    return std::span{parcels}.subspan(first, chunk_ends[number] - first);
  }
  [[nodiscard]] auto owners() const { return std::tie(kinds, parcels, chunk_ends); }

  std::vector<split_copy> kinds;  ///< Parcels that differ only in their places share one.
  std::vector<parcel> parcels;
  std::vector<std::size_t> chunk_ends;
  std::int64_t bytes = 0;
  std::int64_t chunk_bytes = 0;  ///< No chunk has more.
};

}  // namespace restride::detail
