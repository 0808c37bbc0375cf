#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include <restride/stats.hpp>

#include "kernels/stats/types.hpp"
#include "plan/stats/stats_problem.hpp"

namespace restride::detail {

/// What `statistics` are worked out from.
struct summary {
  dims shape;
  std::int64_t ddof = 0;
  std::vector<kernels::moments> sets;
};

axis_set reduced_axes(std::string_view operation, int rank, const axis_list& wanted);

/// Checks the request, and gives the extents of the kept axes.
dims kept_shape(std::string_view operation, const layout& source, const stats_options& options);

struct stats_access {
  /// Waits for them.
  static std::shared_ptr<const summary> sums_of(const pending_statistics& pending);
  static statistics finish(std::shared_ptr<const summary> sums);
  static pending_statistics make_pending(std::shared_ptr<queued_stats> queued) {
    return pending_statistics{std::move(queued)};
  }
};

}  // namespace restride::detail
