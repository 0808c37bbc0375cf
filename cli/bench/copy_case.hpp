#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include <restride/copy.hpp>

#include "cli/bench/table.hpp"

namespace restride::cli::bench {

/// One copy to measure. It refers to no memory.
struct copy_case {
  std::string name;
  layout stored;         ///< The dense array that holds the source.
  layout source;         ///< The elements read from it, in the destination's order.
  layout destination;    ///< Dense.
  copy_options options;  ///< Empty, or a scale and a bias for each index of an axis from 0 up.
  bool is_cold = false;  ///< Whether it is timed on many arrays in turn.

  /// Whether values are computed, and not just moved.
  [[nodiscard]] bool converts() const {
    return source.dtype() != destination.dtype() || options.channel_axis;
  }
  [[nodiscard]] std::int64_t stored_bytes() const { return stored.footprint().end; }
  [[nodiscard]] std::int64_t destination_bytes() const { return destination.footprint().end; }
  /// A source that repeats its elements is read once.
  [[nodiscard]] std::int64_t traffic_bytes() const {
    return std::min(source.size() * source.dtype().size(), stored_bytes()) + destination_bytes();
  }
  /// A plain copy reads and writes each byte, so half the traffic gives it the same total.
  [[nodiscard]] std::int64_t plain_bytes() const { return traffic_bytes() / 2; }
};

/// Reads every row, so that a bad one is refused before any time is spent measuring.
std::vector<copy_case> read_copy_cases(const table& cases);

}  // namespace restride::cli::bench
