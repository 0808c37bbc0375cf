#pragma once

#include <iosfwd>
#include <string>

#include "cli/input.hpp"

namespace restride::cli {

struct show_request {
  std::string input_path;
  input_options input;
};

/// `restride show`.
void show(const show_request& request, std::ostream& out, std::ostream& err);

}  // namespace restride::cli
