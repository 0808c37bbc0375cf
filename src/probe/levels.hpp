#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <restride/probe.hpp>

namespace restride::detail::probing {

/// What serves repeated reads of a footprint: a cache of at least twice its size, DRAM from four
/// times the largest cache, and between those two levels together, as in "L2+DRAM".
std::string level_of(std::int64_t footprint_bytes, const std::vector<std::int64_t>& cache_bytes);

/// The flat stretches of the footprint sweep: the longest of each level, smallest footprint first.
std::vector<probe_plateau> find_plateaus(const std::vector<probe_result>& results);

/// The value this far through the sorted values, from 0 to 1. There is at least one.
double quantile(std::vector<double> values, double share);

}  // namespace restride::detail::probing
