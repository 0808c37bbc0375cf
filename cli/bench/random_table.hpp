#pragma once

#include <cstdint>

#include "cli/bench/table.hpp"

namespace restride::cli::bench {

/// `count` copies of about 400 MB of traffic each, of ranks 2 to 7, with mixed types and casts.
/// Every second one has odd extents, and every sixth is cropped. A seed gives the same cases on
/// every machine.
table random_table(int count, std::uint64_t seed);

}  // namespace restride::cli::bench
