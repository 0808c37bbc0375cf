#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <restride/bin.hpp>
#include <restride/rearrange.hpp>

#include "cli/input.hpp"

namespace restride::cli {

/// As they were typed, or else the path of a file that holds them.
template <class Number>
using number_list = std::variant<std::vector<Number>, std::string>;

struct convert_request {
  std::vector<std::string> input_paths;  ///< Several are stacked.
  std::string output_path;
  bool stacks = false;  ///< Even one input.
  write_options format;
  std::optional<std::string> name;  ///< Of the one array, in a format that has names.
  std::optional<std::int64_t> shard_bytes;
  input_options input;
  std::optional<number_list<std::int64_t>> take;
  int take_axis = 0;
  std::optional<dims> bins;
  bin_rule bin_by = bin_rule::mean;
  std::optional<dims> axes;
  std::optional<std::string> pattern;
  axis_lengths lengths;
  std::optional<dtype> output_type;
  std::optional<sample_format> packing;  ///< The type is then that of its samples.
  number_list<double> scale;
  number_list<double> bias;
  number_list<double> mean;
  number_list<double> deviation;
  copy_options options;  ///< Without those four.
};

/// `restride convert`.
void convert(const convert_request& request, std::ostream& err);

}  // namespace restride::cli
