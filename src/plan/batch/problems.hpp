#pragma once

// Batches and indexed copies in their simplest forms. Unlike a `copy_problem`, these are for
// particular addresses.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "plan/copy_problem.hpp"

namespace restride::detail {

/// A view's first element. `buffer` is a `cl_mem`, or an address that is a multiple of 128 and is
/// shared by all the views of a call.
struct location {
  void* buffer = nullptr;
  std::int64_t offset = 0;
};

struct placed_copy {
  copy_problem problem;
  location source;
  location destination;
  coefficient uniform;
};

/// Indices that a kernel reads from the caller's memory, unchecked.
struct device_indices {
  location first;
  std::int64_t stride = 0;
  dtype type = dtype::int64;
};

/// A gather or a scatter: one slice, copied once for each entry of a list.
struct indexed_copy {
  placed_copy slice;  ///< At index 0 on both sides.
  bool scatters = false;
  std::int64_t count = 0;          ///< Of entries; not 0.
  std::int64_t extent = 0;         ///< Of the side that is indexed.
  std::int64_t source_stride = 0;  ///< From one slice to the next; any sign.
  std::int64_t destination_stride = 0;
  /// The list is walked inside the slice's axes whose destination stride is greater than this.
  std::int64_t walk_stride = 0;
  /// By the destination's index, if scale and bias vary along this axis. The slice then has none.
  std::vector<coefficient> channels{};
  std::vector<std::int64_t> indices{};  ///< All in range. Empty if they are on the device.
  std::optional<device_indices> on_device{};
};

/// Whether the copies differ in nothing but their addresses.
bool are_alike(std::span<const placed_copy> copies);

/// Arrays that are interlaced into one are a gather, and the way back is a scatter, in which an
/// index is an array's address. Copied one by one, each would pass over all of the interlaced side.
std::optional<indexed_copy> as_interlacing(std::span<const placed_copy> copies);

}  // namespace restride::detail
