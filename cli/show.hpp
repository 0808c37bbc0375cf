#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "cli/convert.hpp"
#include "cli/slices.hpp"

namespace restride::cli {

struct show_request {
  std::string input_path;
  input_description input;
  std::vector<slice_item> slices;
  std::optional<device> where;
};

/// `restride show`.
void show(const show_request& request, std::ostream& out);

}  // namespace restride::cli
