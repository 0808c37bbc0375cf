#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backend/cpu/read_ahead.hpp"
#include "backend/cpu/tile.hpp"

namespace restride::detail::cpu {

/// Lists the cache lines of a tile's source, to be prefetched. Each thread has its own.
class source_lines {
 public:
  explicit source_lines(const copy_job& job);

  /// Spreads the lines over `work`. The result is valid until the next call.
  [[nodiscard]] read_ahead of(const tile& next, std::int64_t work);

 private:
  std::span<const byte_range> step_spans_of(const tile& next);
  std::span<const byte_range> row_ranges_of(const tile& next);

  const copy_job& job_;
  const cpu_plan& plan_;
  /// The tile's source is each of the rows' ranges, swept along each of the steps' spans.
  scratch<byte_range> step_spans_, row_ranges_;
  byte_range* step_spans_end_ = nullptr;
  listing spanned_steps_;
  std::vector<line_bundle> bundles_;
};

}  // namespace restride::detail::cpu
