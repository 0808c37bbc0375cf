#pragma once

// What the host and a GPU each do to the parcels of a transfer, at its source or its destination.

#include <map>
#include <memory>
#include <vector>

#include "backend/cpu/tiled_copy.hpp"
#include "plan/batch/batch_problem.hpp"
#include "plan/copy/chunks.hpp"

namespace restride::detail {

/// The threads pack or unpack pieces of parcels.
class host_end {
 public:
  host_end(const chunked_transfers& chunks, std::span<const transfer> transfers, side own);

  [[nodiscard]] std::span<const std::int64_t> piece_ends() const { return piece_ends_; }
  void move_piece(const work_call& run, std::int64_t number, std::byte* buffer) const;
  /// The huge pages of this run's destinations that have yet to be populated.
  [[nodiscard]] std::vector<std::byte*> absent_pages(const bindings& run) const;

  [[nodiscard]] auto owners() const {
    return std::tie(steps_, dense_, parts_, pieces_, piece_ends_);
  }

 private:
  /// A box of a kind of parcel. Its offsets are those of its first element, within the parcel.
  struct part {
    std::int64_t host_offset;
    std::int64_t buffer_offset;
    std::int64_t bytes;
    std::shared_ptr<const cpu::tiled_copy> copy;  ///< Null where `memcpy` is as good.

    [[nodiscard]] auto owners() const { return std::tie(copy); }
  };
  struct piece {
    const parcel* whole;
    const part* box;
    std::int64_t first_entry;  ///< Within the parcel.
    std::int64_t entries;
  };

  [[nodiscard]] std::vector<part> cut_into_parts(const split_copy& kind,
                                                 std::int64_t piece_bytes) const;

  const chunked_transfers& chunks_;
  bool is_source_;
  bool streams_;  ///< The bus is slow to read lines that are dirty in a core's cache.
  std::vector<std::int64_t> steps_;  ///< For each transfer: from index to index of its list, or 0.
  std::vector<byte_range> dense_;    ///< For each transfer, its destination if that has no gaps.
  std::vector<std::vector<part>> parts_;  ///< For each kind.
  std::vector<piece> pieces_;
  std::vector<std::int64_t> piece_ends_;
};

/// In a chunk of few parcels, one that is a run in the GPU's memory goes straight over the bus. The
/// others go through scratch memory there, and one kernel moves all of those that follow each other
/// in a chunk.
class gpu_end {
 public:
  gpu_end(const chunked_transfers& chunks, std::span<const transfer> transfers, side own,
          device where, const batch_placement& placement);

  [[nodiscard]] std::int64_t scratch_bytes() const { return scratch_bytes_; }
  [[nodiscard]] const std::vector<std::unique_ptr<prepared_work>>& kernels() const {
    return kernels_;
  }
  void load_values(const bindings& run, value_tables& tables) const;
  /// Queues a chunk's commands and kernels.
  void queue(const work_call& call, stream_backend& queue, address scratch, std::int64_t chunk,
             std::byte* buffer) const;

  [[nodiscard]] auto owners() const { return std::tie(commands_, kernels_); }

 private:
  /// Parcels that cross in one command.
  struct command {
    std::span<const parcel> parcels;
    std::vector<std::int64_t> offsets;  ///< Of each on the GPU, from its array's first element.
    const prepared_work* kernel;        ///< Null if the one parcel goes straight to its place.

    [[nodiscard]] auto owners() const { return std::tie(offsets); }
  };

  template <class Use>
  void bind(const command& next, const bindings& run, address scratch, const Use& use) const;

  const chunked_transfers& chunks_;
  bool is_source_;
  std::vector<std::vector<command>> commands_;  ///< For each chunk.
  std::vector<std::unique_ptr<prepared_work>> kernels_;
  std::int64_t scratch_bytes_ = 0;
};

}  // namespace restride::detail
