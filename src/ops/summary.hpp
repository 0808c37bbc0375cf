#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <restride/stats.hpp>

#include "kernels/stats/types.hpp"

namespace restride::detail {

/// What `statistics` are worked out from.
struct summary {
  dims shape;
  std::int64_t ddof = 0;
  std::vector<kernels::moments> sets;
};

struct stats_access {
  static statistics finish(std::shared_ptr<const summary> sums);
  static pending_statistics make_pending(std::shared_ptr<queued_stats> queued) {
    return pending_statistics{std::move(queued)};
  }
};

}  // namespace restride::detail
