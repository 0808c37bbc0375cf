#include "cli/convert.hpp"

#include <algorithm>
#include <cctype>

#include <restride/npy.hpp>

#include "cli/devices.hpp"

namespace restride::cli {
namespace {

any_array load(const stream& s, const std::string& path, const input_description& input) {
  if (input.shape) return load_raw(s, path, input.type.value(), *input.shape, input.offset);
  return load_npy(s, path, {.type = input.type});
}

bool has_npy_ending(std::string path) {
  std::transform(path.begin(), path.end(), path.begin(),
                 [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  return path.ends_with(".npy");
}

/// The input is freed on return, which leaves room for the output's trip to the host.
any_array load_and_transform(const stream& s, const convert_request& request) {
  const any_array input = load(s, request.input_path, request.input);
  auto source = input.view().as_strided(apply_slices(input.view().layout(), request.slices));
  if (request.axes) source = source.permute(*request.axes);

  any_array output{s, request.output_type.value_or(source.dtype()), source.shape(), uninitialized};
  copy(s, source, output, request.options);
  return output;
}

}  // namespace

void convert(const convert_request& request) {
  const stream s{chosen_or_best(request.where)};
  const auto save = has_npy_ending(request.output_path) ? save_npy : save_raw;
  save(s, load_and_transform(s, request), request.output_path);
}

}  // namespace restride::cli
