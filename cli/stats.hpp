#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <restride/stats.hpp>

#include "cli/input.hpp"

namespace restride::cli {

struct stats_request {
  std::vector<std::string> input_paths;
  input_options input;
  stats_options options;
  bool json = false;
  std::optional<std::string>
      output_path;  ///< Of an archive, which is written in place of a report.
};

// These throw `argument_error`.

/// Integers between commas. "none", or no text, is the empty list.
dims parse_axes(std::string_view text);
/// An integer keeps all its bits.
scalar parse_scalar(std::string_view text);

/// `restride stats`.
void print_stats(const stats_request& request, std::ostream& out, std::ostream& err);

}  // namespace restride::cli
