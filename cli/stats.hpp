#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <restride/stats.hpp>

#include "cli/convert.hpp"

namespace restride::cli {

struct stats_request {
  std::vector<std::string> input_paths;
  input_description input;
  std::vector<slice_item> slices;
  stats_options options;
  std::optional<device> where;
  bool json = false;
};

// These throw `argument_error`.

/// Integers between commas. "none", or no text, is the empty list.
dims parse_axes(std::string_view text);
/// An integer keeps all its bits.
scalar parse_scalar(std::string_view text);

/// `restride stats`.
void print_stats(const stats_request& request, std::ostream& out);

}  // namespace restride::cli
