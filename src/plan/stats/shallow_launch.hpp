#pragma once

#include <optional>

#include "plan/stats/stats_problem.hpp"

namespace restride::detail::gpu {

/// All that does not depend on a run. Nothing if the problem is not shallow, or would be slow so.
[[nodiscard]] std::optional<kernels::shallow_args> plan_shallow(const stats_problem& problem,
                                                                const device_traits& traits);

/// Adds the launch, unless the run wants other fields than one mean, sum, minimum or maximum.
bool bind_shallow(kernels::shallow_args args, int threads, const bindings& run,
                  launch_list& launches);

}  // namespace restride::detail::gpu
