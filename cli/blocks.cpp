#include "cli/blocks.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <limits>
#include <numeric>

#include <fmt/core.h>

#include <restride/error.hpp>

namespace restride::cli {
namespace {

/// With runs this long, a disk and the system calls are near their best.
constexpr std::int64_t long_run_bytes = 256 << 10;

struct run {
  int axis = -1;  ///< Where it ends: the file's innermost axis that the block does not span.
  std::int64_t bytes = std::numeric_limits<std::int64_t>::max();
};

run run_in(const layout& file, const dims& block) {
  run found;
  for (int axis = 0; axis < file.rank(); ++axis) {
    if (block[axis] == file.extent(axis)) continue;
    if (found.axis < 0 || std::abs(file.stride(axis)) < std::abs(file.stride(found.axis))) {
      found.axis = axis;
    }
  }
  if (found.axis < 0) return found;
  found.bytes = file.dtype().size();
  for (int axis = 0; axis < file.rank(); ++axis) {
    if (std::abs(file.stride(axis)) <= std::abs(file.stride(found.axis)))
      found.bytes *= block[axis];
  }
  return found;
}

}  // namespace

std::int64_t elements_within(std::int64_t memory, std::int64_t bytes_each) {
  if (memory >= bytes_each) return memory / bytes_each;
  throw argument_error{
      fmt::format("--memory is {} bytes, but a single element needs {}", memory, bytes_each)};
}

dims choose_block(const std::vector<layout>& files, const block_limits& limits) {
  const dims& shape = files.front().shape();
  if (files.front().size() == 0) return shape;
  dims block = limits.least.empty() ? dims{std::vector(shape.size(), 1)} : limits.least;
  for (;;) {
    run shortest;
    for (const layout& file : files) {
      const run candidate = run_in(file, block);
      if (candidate.bytes < shortest.bytes) shortest = candidate;
    }
    const std::int64_t size =
        std::accumulate(block.begin(), block.end(), std::int64_t{1}, std::multiplies{});
    if (shortest.axis < 0 || (size >= limits.enough_elements && shortest.bytes >= long_run_bytes)) {
      return block;
    }
    std::int64_t& extent = block[shortest.axis];
    const std::int64_t grown =
        std::min({2 * extent, shape[shortest.axis], limits.most_elements / (size / extent)});
    if (grown <= extent) return block;
    extent = grown;
  }
}

layout block_at(layout whole, const dims& origin, const dims& block) {
  for (int axis = 0; axis < whole.rank(); ++axis) {
    whole =
        whole.slice(axis, origin[axis], std::min(origin[axis] + block[axis], whole.extent(axis)));
  }
  return whole;
}

bool next_origin(dims& origin, const dims& shape, const dims& block) {
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    origin[axis] += block[axis];
    if (origin[axis] < shape[axis]) return true;
    origin[axis] = 0;
  }
  return false;
}

}  // namespace restride::cli
