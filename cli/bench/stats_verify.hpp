#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "cli/bench/stats_case.hpp"

namespace restride::cli::bench {

/// Checks every result against sums in extended precision, and describes one that is wrong.
/// `results` holds count, mean, var, std, min and max, one after the other.
std::optional<std::string> find_fault(const stats_case& job, const std::byte* stored,
                                      const std::byte* results);

}  // namespace restride::cli::bench
