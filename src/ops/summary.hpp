#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include <restride/stats.hpp>

#include "kernels/stats/types.hpp"
#include "plan/stats/stats_problem.hpp"
#include "runtime/submit.hpp"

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

/// The call's operands are those of a `stats_problem`.
void submit_stats(const stream& s, const request& call, const any_const_view& source,
                  const stats_options& options);

using field_views = std::array<std::optional<any_view>, kernels::FIELDS>;

/// Gives `work` the request that writes these, and sets the types of `formats`. A view that no
/// kernel can write goes through a temporary.
void write_fields(const stream& s, std::string_view operation, const any_const_view& source,
                  const field_views& outputs, field_formats formats,
                  const std::function<void(const request&)>& work);

struct stats_access {
  /// Waits for them.
  static std::shared_ptr<const summary> sums_of(const pending_statistics& pending);
  static statistics finish(std::shared_ptr<const summary> sums);
  static pending_statistics make_pending(std::shared_ptr<queued_stats> queued) {
    return pending_statistics{std::move(queued)};
  }
};

}  // namespace restride::detail
