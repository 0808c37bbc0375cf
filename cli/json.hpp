#pragma once

#include <iosfwd>
#include <map>
#include <string>
#include <vector>

#include <restride/device.hpp>

#include "cli/bench/results.hpp"

// What `--json` prints, except for `stats`, which streams. Other programs rely on these keys.

namespace restride::cli {

/// For each kind that has no device, why.
using absent_kinds = std::map<std::string, std::string>;

void print_json(const std::vector<device>& devices, const absent_kinds& absent, device best,
                std::ostream& out);
void print_json(const bench::run_result& run, std::ostream& out);

}  // namespace restride::cli
