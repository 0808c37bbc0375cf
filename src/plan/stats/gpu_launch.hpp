#pragma once

#include <cstdint>
#include <string>

#include "kernels/stats/types.hpp"
#include "plan/common/traits.hpp"
#include "plan/stats/stats_problem.hpp"

namespace restride::detail::gpu {

/// The kernel that reads the source and, if it leaves the results in parts, the one that merges
/// them. The fields' offsets and `wanted` are left for the caller.
struct stats_launch {
  bool columns = false;
  std::int64_t blocks = 0;
  int threads = 0;
  kernels::stats_args args{};

  std::int64_t scratch_bytes = 0;  ///< Zero if there is nothing to merge.
  std::int64_t merge_blocks = 0;
  kernels::merge_args merge{};

  [[nodiscard]] std::string describe() const;
};

/// It does not depend on where the source lies.
[[nodiscard]] bool sums_columns(const stats_problem& problem);

/// For a problem with results, whose view starts `offset` bytes after a multiple of 16. Throws
/// `unsupported_error` if it has more axes or results than a launch can hold.
[[nodiscard]] stats_launch plan_stats(const stats_problem& problem, const device_traits& traits,
                                      std::int64_t offset);

}  // namespace restride::detail::gpu
