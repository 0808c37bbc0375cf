// One block is read while the one before is converted and the one before that is written.

#include "cli/convert.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <future>

#include <fmt/core.h>

#include <restride/array.hpp>
#include <restride/error.hpp>

#include "cli/blocks.hpp"

namespace restride::cli {
namespace {

/// Blocks of this size keep the three stages busy, and larger ones only delay the first write.
constexpr std::int64_t enough_block_bytes = 8 << 20;
/// Even where the runs are short, larger blocks than this gain little.
constexpr std::int64_t most_block_bytes = 256 << 20;

/// The scales and biases of the block's own channels. `copy` refuses what is wrong with the rest.
copy_options options_for_block(copy_options options, const dims& whole, const dims& origin,
                               const dims& block) {
  const int given = options.channel_axis.value_or(whole.size());
  const int axis = given < 0 ? given + whole.size() : given;
  if (axis < 0 || axis >= whole.size()) return options;
  const auto cut = [&](std::string_view name, std::vector<double>& values) {
    if (values.size() <= 1) return;
    if (std::ssize(values) != whole[axis]) {
      throw shape_error{fmt::format("convert: {} has {} values, but axis {} of shape {} has {}",
                                    name, values.size(), given, whole.to_string(), whole[axis])};
    }
    values = {values.begin() + origin[axis], values.begin() + origin[axis] + block[axis]};
  };
  cut("--scale", options.scale);
  cut("--bias", options.bias);
  return options;
}

dims block_for(const layout& source, const layout& result, const stream& s, std::int64_t memory,
               bool can_seek) {
  const std::int64_t in = source.dtype().size();
  const std::int64_t out = result.dtype().size();
  // Two blocks of each are in flight. A device's own pair counts too, as it may be host memory.
  const std::int64_t pairs = s.device().is_cpu() ? 2 : 3;
  const std::int64_t widest = std::max(in, out);
  const block_limits limits{
      .most_elements = std::min(elements_within(memory, pairs * (in + out)),
                                std::max<std::int64_t>(most_block_bytes / widest, 1)),
      // A pipe's order may read the whole input for each block, so its blocks are few.
      .enough_elements = (can_seek ? enough_block_bytes : most_block_bytes) / widest};
  return can_seek ? choose_block({result, source}, limits) : choose_block({result}, limits);
}

void convert_block(const stream& s, const any_const_view& source, const any_view& result,
                   const copy_options& options) {
  if (s.device().is_cpu()) return copy(s, source, result, options);
  any_array on_device{s, result.dtype(), result.shape(), uninitialized};
  copy(s, source, on_device, options);
  copy(s, on_device, result);
  s.synchronize();
}

/// A file that changed its format would be lost to whatever reads it, and what the reader leaves
/// out of it to everyone.
void refuse_to_lose_input(const convert_request& request, const array_reader& input,
                          file_format output) {
  std::error_code absent;
  if (!std::filesystem::equivalent(request.input_path, request.output_path, absent)) return;
  constexpr std::array names{"a .npy file", "an archive", "text", "raw data"};
  if (input.format() != output) {
    throw argument_error{
        fmt::format("convert: '{}' is {}, and the output, {}, would replace it. Name another file",
                    request.output_path, names.at(static_cast<int>(input.format())),
                    names.at(static_cast<int>(output)))};
  }
  if (!input.leaves_out_content()) return;
  throw argument_error{
      fmt::format("convert: '{}' holds more than its array, and replacing it would lose what was "
                  "left out. Name another file",
                  request.output_path)};
}

/// Integers in text keep every digit, unless the request asks for floats.
read_options reading_for(const convert_request& request, file_format output) {
  const std::optional<dtype> type = request.output_type;
  const bool is_scaled = !request.options.scale.empty() || !request.options.bias.empty();
  read_options format = request.input.format;
  format.text.exact_integers = type ? type->is_integer() : !is_scaled;
  format.text.keep_integers = !type && !is_scaled && output == file_format::text;
  format.text.refuse_missing = type && (type->is_integer() || type == dtype::boolean);
  return format;
}

dtype output_type_for(const convert_request& request, dtype input) {
  if (request.output_type || !needs_result_type(input, request.options))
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

}  // namespace

void convert(const convert_request& request, std::ostream& err) {
  const stream s = stream_for_files(request.input);
  const write_options format =
      request.format ? *request.format : write_options::for_name(request.output_path);
  const array_reader input =
      open_input(request.input_path, reading_for(request, format.format), err);
  refuse_to_lose_input(request, input, format.format);
  layout source = apply_slices(input.layout(), request.input.slices);
  if (request.axes) source = source.permute(*request.axes);
  dims written_shape = source.shape();
  copy_options options = request.options;
  if (request.pattern) {
    const rearrangement how{*request.pattern, source.rank(), request.lengths};
    source = how.arrange(source);
    written_shape = how.merge(source.shape());
    options = options_for_parts(how, options, source.shape());
  }
  const layout result{output_type_for(request, source.dtype()), source.shape()};

  array_writer output{request.output_path, result.dtype(), written_shape, format};
  output.reshape(result.shape());
  const dims block =
      block_for(source, result, s, memory_limit(request.input), output.is_seekable());
  const stream host{device::cpu()};
  any_array buffers[] = {{host, result.dtype(), block, uninitialized},
                         {host, result.dtype(), block, uninitialized}};
  int turn = 0;
  std::future<void> writing;
  for_each_block(input, source, block, "convert", [&](const dims& origin, const auto& elements) {
    const any_view converted =
        host_view(buffers[turn].data(), layout{result.dtype(), elements.shape()});
    turn = 1 - turn;
    convert_block(s, elements, converted,
                  options_for_block(options, result.shape(), origin, elements.shape()));
    if (writing.valid()) writing.get();
    writing = std::async(std::launch::async,
                         [&output, origin, converted] { output.write(origin, converted); });
  });
  writing.get();
  output.commit();
}

}  // namespace restride::cli
