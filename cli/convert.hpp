#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <restride/copy.hpp>

#include "cli/slices.hpp"

namespace restride::cli {

/// What a file cannot say about itself. With a shape, and then a type too, the file is raw.
struct input_description {
  std::optional<dims> shape;
  std::optional<dtype> type;
  std::int64_t offset = 0;
};

struct convert_request {
  std::string input_path;
  std::string output_path;
  input_description input;
  std::vector<slice_item> slices;
  std::optional<dims> axes;
  std::optional<dtype> output_type;
  copy_options options;
  std::optional<device> where;
};

/// `restride convert`.
void convert(const convert_request& request);

}  // namespace restride::cli
