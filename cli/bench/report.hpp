#pragma once

#include <cstddef>
#include <iosfwd>

#include "cli/bench/results.hpp"

// The table for people, printed a row at a time so that a long run shows its progress.

namespace restride::cli::bench {

void print_heading(device where, operation_names names, std::size_t name_width, std::ostream& out);
void print_row(const case_result& result, std::size_t name_width, std::ostream& out);
void print_summary(const run_result& run, std::ostream& out);

}  // namespace restride::cli::bench
