#pragma once

#include <optional>
#include <string>

#include <restride/rearrange.hpp>

#include "cli/input.hpp"

namespace restride::cli {

struct convert_request {
  std::string input_path;
  std::string output_path;
  std::optional<write_options> format;  ///< By default, what the output's name says.
  input_options input;
  std::optional<dims> axes;
  std::optional<std::string> pattern;
  axis_lengths lengths;
  std::optional<dtype> output_type;
  copy_options options;
};

/// `restride convert`.
void convert(const convert_request& request, std::ostream& err);

}  // namespace restride::cli
