#pragma once

// The results of `restride stats`. `tiles` holds those of `shape`, in row-major order.

#include <iosfwd>
#include <string>

#include "cli/stats_spool.hpp"

namespace restride::cli {

void print_stats_table(const dims& shape, stats_spool& tiles, std::ostream& out);
/// Other programs rely on these keys.
void print_stats_json(const dims& shape, stats_spool& tiles, std::ostream& out);
/// As .npz, with an array for each of those keys but the shape.
void save_stats(const dims& shape, stats_spool& tiles, const std::string& path,
                std::int64_t memory);

}  // namespace restride::cli
