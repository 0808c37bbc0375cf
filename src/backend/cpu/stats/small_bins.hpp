#pragma once

#include "plan/stats/stats_problem.hpp"

namespace restride::detail::cpu {

/// Where only a sum, a mean, a minimum or a maximum of a few elements is wanted, moments would cost
/// far more than the read. Gives whether the problem was such, and has been done.
bool reduce_small_bins(const stats_problem& problem, const bindings& run);

}  // namespace restride::detail::cpu
