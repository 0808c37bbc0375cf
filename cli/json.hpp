#pragma once

#include <iosfwd>
#include <vector>

#include <restride/device.hpp>

#include "cli/bench/results.hpp"

// What `--json` prints, except for `stats`, which streams. Other programs rely on these keys.

namespace restride::cli {

void print_json(const std::vector<device>& devices, device best, std::ostream& out);
void print_json(const bench::run_result& run, std::ostream& out);

}  // namespace restride::cli
