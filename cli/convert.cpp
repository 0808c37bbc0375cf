#include "cli/convert.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "cli/combined.hpp"
#include "cli/messages.hpp"
#include "cli/progress.hpp"
#include "cli/text.hpp"

namespace restride::cli {
namespace {

namespace fs = std::filesystem;

/// One row or one column of a file, or an array with only one axis of more than one index.
template <class Number>
std::vector<Number> numbers_in_file(std::string_view flag, const std::string& path,
                                    std::ostream& err) {
  read_options format;
  format.text.exact_integers = format.text.keep_integers = std::is_integral_v<Number>;
  format.text.refuse_missing = true;
  const stored_view list = open_input(path, format, err).stored();
  const layout& elements = list.elements;
  const bool is_flat = std::ranges::count(elements.shape(), 1) + 1 >= elements.rank();
  if (!is_flat ||
      (std::is_integral_v<Number> ? !elements.dtype().is_integer() : elements.size() == 0)) {
    throw argument_error{
        fmt::format("convert: {} needs a list of {}, but '{}' holds {} of shape {}", flag,
                    std::is_integral_v<Number> ? "integers" : "numbers", path,
                    elements.dtype().name(), elements.shape().to_string())};
  }
  std::vector<Number> numbers(elements.size());
  const block_copy all{
      list, host_view(static_cast<void*>(numbers.data()), {dtype::of<Number>(), elements.shape()})};
  copy_in_blocks(stream{device::cpu()}, {&all, 1}, {}, flag);
  return numbers;
}

template <class Number>
std::vector<Number> numbers_of(std::string_view flag, const number_list<Number>& given,
                               std::ostream& err) {
  const auto* const path = std::get_if<std::string>(&given);
  return path != nullptr ? numbers_in_file<Number>(flag, *path, err) : std::get<0>(given);
}

/// A file that changed its format would be lost to whatever reads it, and what the reader leaves
/// out of it to everyone.
void refuse_to_lose_input(const convert_request& request, const std::string& path,
                          file_format input, file_format output, bool leaves_out_content) {
  std::error_code absent;
  const bool replaces_folder =
      request.shard_bytes && input == file_format::safetensors &&
      fs::equivalent(fs::absolute(path).parent_path(), request.output_path, absent);
  const bool replaces_shard =
      fs::exists(request.output_path, absent) && input == file_format::safetensors &&
      fs::equivalent(fs::absolute(request.output_path).parent_path(), path, absent);
  if (!fs::equivalent(path, request.output_path, absent) && !replaces_folder && !replaces_shard)
    return;
  constexpr std::array names{"a .npy file", "an archive", "text", "raw data", "a checkpoint"};
  if (input != output) {
    throw argument_error{
        fmt::format("convert: '{}' is {}, and the output, {}, would replace it. Name another file",
                    request.output_path, names.at(static_cast<int>(input)),
                    names.at(static_cast<int>(output)))};
  }
  if (!leaves_out_content && !replaces_shard) return;
  throw argument_error{
      fmt::format("convert: '{}' holds more than its array, and replacing it would lose what was "
                  "left out. Name another file",
                  request.output_path)};
}

/// Integers in text keep every digit, unless the request asks for floats.
read_options reading_for(const convert_request& request, const copy_options& options,
                         file_format output) {
  const std::optional<dtype> type = request.output_type;
  const bool is_scaled = !options.scale.empty() || !options.bias.empty();
  read_options format = request.input.format;
  format.text.exact_integers = type ? type->is_integer() : !is_scaled;
  format.text.keep_integers = !type && !is_scaled && output == file_format::text;
  format.text.refuse_missing = type && (type->is_integer() || type == dtype::boolean);
  return format;
}

dtype output_type_for(const convert_request& request, const copy_options& options, dtype input) {
  if (request.output_type || !needs_result_type(input, options))
    return request.output_type.value_or(input);
  throw type_error{fmt::format(
      "convert: {0} would round and saturate the results of the scale or bias. Name the output's "
      "type: --to float32 keeps them, and --to {0} rounds and saturates",
      input.name())};
}

copy_options options_for_parts(const rearrangement& how, const copy_options& options,
                               const dims& parts) {
  if (const std::optional<copy_options> split = how.split(options, parts)) return *split;
  throw argument_error{
      "convert: the scale or bias varies along several of the axes that --rearrange merges. "
      "Rearrange first, and scale in a second run"};
}

class conversion {
 public:
  conversion(const convert_request& request, file_format output, std::ostream& err)
      : request_{request}, output_{output}, err_{err}, options_{request.options} {
    options_.scale = numbers_of("--scale", request.scale, err);
    options_.bias = numbers_of("--bias", request.bias, err);
    options_ = normalized(options_, numbers_of("--mean", request.mean, err),
                          numbers_of("--std", request.deviation, err));
    if (request.take) indices_ = numbers_of("--take", *request.take, err);
  }

  /// Every array, where both the input and the output have names. Otherwise one.
  std::vector<saved_array> arrays(file_metadata& metadata) const {
    const std::vector<std::string>& paths = request_.input_paths;
    const array_file first = open(paths[0]);
    const bool keeps_names = output_ == file_format::safetensors || output_ == file_format::npz;
    if (output_ == file_format::safetensors) metadata = first.metadata();
    if (!keeps_names || !first.has_names() || request_.input.format.member || request_.name ||
        paths.size() > 1) {
      std::optional<std::string> name;
      if (keeps_names) {
        name = request_.name.value_or(first.has_names() ? first.only_name()
                                                        : fs::path{paths[0]}.stem().string());
      }
      return {finish(name, read_all(first), first.foreign_type(first.only_name()))};
    }
    refuse_to_lose_input(request_, paths[0], first.format(), output_, false);
    std::vector<saved_array> all;
    for (const std::string& name : first.names()) {
      try {
        all.push_back(finish(name, cut(first, name, first.reader(name)), first.foreign_type(name)));
      } catch (const argument_error& problem) {
        throw argument_error{fmt::format("{} (in '{}')", with_flags(problem), name)};
      }
    }
    return all;
  }

 private:
  [[nodiscard]] array_file open(const std::string& path) const {
    return open_file(path, reading_for(request_, options_, output_));
  }

  [[nodiscard]] stored_view cut(const array_file& file, const std::string& name,
                                const array_reader& array) const {
    stored_view part = chosen_elements(array, request_.input);
    if (!indices_) return part;
    if (request_.input.packing)
      throw argument_error{
          "convert: --take cannot pick packed samples; use --slice, or unpack them first"};
    return taken(file, file[name].as_strided(part.elements), *indices_, request_.take_axis);
  }

  [[nodiscard]] stored_view read_all(const array_file& first) const {
    const std::vector<std::string>& paths = request_.input_paths;
    std::vector<stored_view> inputs;
    for (const std::string& path : paths) {
      const array_file file = inputs.empty() ? first : open(path);
      const array_reader array = read_array(file, err_);
      refuse_to_lose_input(request_, path, file.format(), output_, array.leaves_out_content());
      const layout& next = inputs.emplace_back(cut(file, file.only_name(), array)).elements;
      const layout& model = inputs[0].elements;
      if (next.dtype() == model.dtype() && next.shape() == model.shape() &&
          file.foreign_type(file.only_name()) == first.foreign_type(first.only_name()))
        continue;
      throw shape_error{
          fmt::format("convert: '{}' gives {} {} but '{}' gives {} {}, so they do not stack",
                      paths[0], model.dtype().name(), model.shape().to_string(), path,
                      next.dtype().name(), next.shape().to_string())};
    }
    return paths.size() == 1 && !request_.stacks ? inputs[0] : stacked(std::move(inputs));
  }

  [[nodiscard]] saved_array finish(std::optional<std::string> name, const stored_view& source,
                                   std::string_view foreign_type) const {
    saved_array array{std::move(name), source, {}, options_, {}, std::string{foreign_type}};
    layout& elements = array.source.elements;
    if (request_.bins) {
      // A later cast or scale must not see results that were rounded.
      const bool is_cast =
          request_.output_type || !options_.scale.empty() || !options_.bias.empty();
      const dtype usual = binned_type(elements.dtype(), request_.bin_by);
      array.dtype = output_type_for(request_, options_, usual);
      array.source = binned(source, *request_.bins, request_.bin_by,
                            is_cast ? dtype::float64 : usual, memory_limit(request_.input) / 2);
    }
    if (request_.axes) elements = elements.permute(*request_.axes);
    if (request_.pattern) {
      const rearrangement how{*request_.pattern, elements.rank(), request_.lengths};
      elements = how.arrange(elements);
      array.shape = how.merge(elements.shape());
      array.options = options_for_parts(how, options_, elements.shape());
    }
    if (!array.dtype) array.dtype = output_type_for(request_, options_, elements.dtype());
    if (request_.packing) {
      array.source = packed(array.source, *request_.packing, std::exchange(array.options, {}));
      if (array.shape) array.shape = packed_shape(*array.shape, *request_.packing);
      array.dtype = dtype::uint8;
    }
    return array;
  }

  const convert_request& request_;
  file_format output_;
  std::ostream& err_;
  copy_options options_;
  std::optional<std::vector<std::int64_t>> indices_;
};

/// Each input stays open, and the usual limit is 1024.
void allow_many_files() {
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

void convert(const convert_request& request, std::ostream& err) {
  const stream s = stream_for_files(request.input);
  allow_many_files();
  save_options how{.shard_bytes = request.shard_bytes, .format = request.format};
  const std::vector<saved_array> arrays =
      conversion{request, request.format.format, err}.arrays(how.metadata);
  std::int64_t bytes = 0;
  for (const saved_array& array : arrays)
    bytes += array.source.elements.size() * array.source.elements.dtype().size();
  progress_bar bar{"convert", bytes};
  how.blocks = {memory_limit(request.input) /
                    (request.bins || request.packing || request.input.packing ? 2 : 1),
                [&](std::int64_t done) { bar.advance(done); }};
  save(s, arrays, request.output_path, how);
}

}  // namespace restride::cli
