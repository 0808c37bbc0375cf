#pragma once

#include <cstdint>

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
  const copy_job& job_;
  scratch<line_range> ranges_;
};

}  // namespace restride::detail::cpu
