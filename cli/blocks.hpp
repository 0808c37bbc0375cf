#pragma once

// Cutting an array in a file into blocks that fit in memory.

#include <cstdint>
#include <vector>

#include <restride/layout.hpp>

namespace restride::cli {

struct block_limits {
  std::int64_t most_elements = 1;
  /// The block stops growing at this size, if its runs in the files are long enough by then.
  std::int64_t enough_elements = 1;
  /// The extents to start from.
  dims least{};
};

/// The elements that fit in `memory` at `bytes_each`. Throws `argument_error` if there are none.
std::int64_t elements_within(std::int64_t memory, std::int64_t bytes_each);

/// The shape of blocks that make long runs in each of `files`: layouts of one shape. Each step
/// doubles the block along the file whose runs are the shortest, so a transposition gets blocks
/// that are near square, and a plain copy gets whole rows.
dims choose_block(const std::vector<layout>& files, const block_limits& limits);

/// The block that starts at `origin`, cut short where `whole` ends.
layout block_at(layout whole, const dims& origin, const dims& block);

/// Moves `origin` to the next block in row-major order, unless it is at the last.
bool next_origin(dims& origin, const dims& shape, const dims& block);

}  // namespace restride::cli
