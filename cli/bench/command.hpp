#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>

#include <restride/device.hpp>

namespace restride::cli::bench {

struct request {
  std::optional<std::string> table_path;
  std::optional<int> random_cases;
  std::uint64_t seed = 1;
  std::string filter;
  std::optional<device> where;
  bool explain = false;
  bool json = false;
};

/// `restride bench`. If a case fails verification, it throws once the results are printed.
void run(const request& wanted, std::ostream& out);

}  // namespace restride::cli::bench
