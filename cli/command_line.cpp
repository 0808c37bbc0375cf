// The only file that knows CLI11: it turns arguments into each command's request.

#include "cli/command_line.hpp"

#include <algorithm>
#include <array>
#include <exception>
#include <filesystem>
#include <memory>
#include <new>
#include <ostream>
#include <string>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <restride/error.hpp>
#include <restride/version.hpp>

#include "cli/bench/command.hpp"
#include "cli/convert.hpp"
#include "cli/devices.hpp"
#include "cli/input_flags.hpp"
#include "cli/messages.hpp"
#include "cli/probe.hpp"
#include "cli/show.hpp"
#include "cli/stats.hpp"
#include "cli/text.hpp"

namespace restride::cli {
namespace {

constexpr const char* input_help = ".npy, .npz, safetensors (a file or a folder), text or raw data";

constexpr const char* main_examples = R"(Examples:
  restride devices
  restride convert photo.npy planes.npy --permute 2,0,1 --to float32
  restride bench --filter hwc

'restride COMMAND --help' describes a command.
Exit status: 0 done, 1 bad input or a failure, 2 bad usage, 3 the probe found a problem.)";

constexpr const char* devices_examples = R"(Examples:
  restride devices
  restride devices --device auto --json)";

constexpr const char* convert_examples =
    R"(The steps run in this order: slice, take, stack, bin, permute or rearrange, scale, cast.
Several inputs are stacked along a new first axis.
Types: bool, int8 to int64, uint8 to uint64, float8_e4m3fn, float8_e5m2, float8_e8m0fnu,
float16, bfloat16, float32, float64,
complex64, complex128.
Packed samples, for --dtype and --to: int24, int24_be, mono10p, mono12p, mono12packed,
raw10, raw12, int12, bits, bits_little.

Examples:
  Fortran order or big-endian, to C order and little-endian:
    restride convert matlab.npy plain.npy
  Interleaved BGR bytes to normalised planar RGB halves:
    restride convert bgr.npy chw.npy --slice ...,::-1 --permute 2,0,1 --to float16 \
        --scale 0.0171,0.0175,0.0174 --bias -2.118,-2.036,-1.804 --channel-axis 0
  Images to patches of 16 by 16 pixels:
    restride convert images.npy patches.npy --lengths p=16,q=16 \
        --rearrange 'b (h p) (w q) c -> b (h w) (p q c)'
  The last 1000 samples of a raw 4-channel recording, one channel a row:
    restride convert ecg.raw leads.npy --shape -1,4 --dtype int16 --slice -1000: --permute 1,0
  Frames to one volume, less each channel's mean:
    restride convert frames/*.npy volume.npy --mean means.npy --channel-axis -1 --to float32
  A 12-bit camera's frames, binned 2 by 2:
    restride convert take.raw small.npy --shape -1,1080,1920 --dtype mono12p --bin 1,2,2
  Every tensor of a checkpoint, in shards of 2 GiB:
    restride convert model.safetensors sharded --shard-size 2G)";

constexpr const char* stats_examples =
    R"(Several files give the statistics of them all, as if they were one array.

Examples:
  Each channel of a set of images:
    restride stats train/*.npy --axis 0,1
  Each column of a table saved by a spreadsheet:
    restride stats results.csv --axis 0
  Each lead of a raw recording, without the samples that are missing:
    restride stats ecg.raw --shape -1,4 --dtype int16 --axis 0 --no-data -32768 --json)";

constexpr const char* bench_examples =
    R"(A ratio of 1 is the speed of the device's own plain copy of the same traffic.
A table is tab-separated, with the columns name, shape, dtype, slice, axes, to and
affine_axis, where '-' means none. One with the columns name, shape, dtype,
source_strides, to and destination_strides is timed on many arrays in turn, so that the
cache is cold, and on CUDA in a graph. One with the columns name, shape, dtype, slice and
axis measures statistics, beside a plain read.

Examples:
  restride bench
  restride bench --filter t2d --explain
  restride bench mine.tsv --device cpu --json)";

/// Adds an option whose value `parse` reads into `target`. A value it refuses is bad usage.
template <class Target, class Parse>
CLI::Option* add_parsed(CLI::App& command, const std::string& name, const std::string& value_name,
                        Target& target, Parse parse, const std::string& help) {
  const auto store = [name, &target, parse](const std::string& text) {
    try {
      target = parse(text);
    } catch (const argument_error& problem) {
      throw CLI::ValidationError{name, with_flags(problem)};
    }
  };
  return command.add_option_function<std::string>(name, store, help)->type_name(value_name);
}

void add_device(CLI::App& command, std::optional<device>& target, const std::string& help) {
  add_parsed(command, "--device", "DEVICE", target, device::parse,
             help + ": cpu, cuda:N, opencl:N or auto");
}

axis_lengths parse_lengths(std::string_view text) {
  axis_lengths lengths;
  for (const std::string_view item : split_list(text)) {
    const std::vector<std::string_view> sides = split(item, '=');
    if (sides.size() != 2) throw argument_error{"'" + std::string{item} + "' is not NAME=LENGTH"};
    lengths.emplace_back(sides[0], parse_integer(sides[1]));
  }
  return lengths;
}

std::vector<std::int64_t> parse_indices(std::string_view text) {
  std::vector<std::int64_t> indices;
  for (const auto item : split_list(text)) indices.push_back(parse_integer(item));
  return indices;
}

/// What `parse` cannot read names a file, if there is such a file.
template <class Number>
auto listed_or_in_file(std::vector<Number> (*parse)(std::string_view)) {
  return [parse](const std::string& text) -> number_list<Number> {
    try {
      return parse(text);
    } catch (const argument_error& problem) {
      if (std::error_code absent; std::filesystem::exists(text, absent)) return text;
      throw argument_error{std::string{problem.what()} + ", and no file has that name"};
    }
  };
}

rounding parse_rounding(const std::string& text) {
  if (text == "nearest") return rounding::nearest;
  if (text == "zero") return rounding::zero;
  throw argument_error{"'" + text + "' is neither 'nearest' nor 'zero'"};
}

bin_rule parse_bin_rule(const std::string& text) {
  constexpr std::array names{"mean", "sum", "min", "max"};
  const auto* const found = std::ranges::find(names, text);
  if (found == names.end()) throw argument_error{"'" + text + "' is not mean, sum, min or max"};
  return static_cast<bin_rule>(found - names.begin());
}

std::string parse_archive_path(const std::string& text) {
  if (write_options::for_name(text).format == file_format::npz) return text;
  throw argument_error{"'" + text + "' does not end in .npz"};
}

/// The options that convert, stats and show share.
void add_input(CLI::App& command, input_options& input) {
  add_parsed(command, "--slice", "SLICES", input.slices, parse_slices,
             "As in NumPy's brackets, such as :,10:20,::-1 or ...,0");
  add_parsed(command, "--memory", "SIZE", input.memory, parse_memory,
             "The most to hold at once, such as 512M; by default half of what is free");
  add_parsed(command, "--device", "DEVICE", input.where, parse_device_for_files,
             "Where to work: cpu, cuda:N, opencl:N, or auto, which for files is the CPU");

  read_options& format = input.format;
  const auto add = [&](const char* name, const char* value_name, auto& target, auto parse,
                       const char* help) {
    return add_parsed(command, name, value_name, target, parse, help)->group("Input");
  };
  // Options are parsed in the order of their definitions, so the type comes before the byte order.
  const auto type_says_little = std::make_shared<bool>(false);
  const auto parse_ordered_type = [&input, &format, type_says_little](std::string_view text) {
    input.packing = packing_named(text);
    if (input.packing) {
      if (!format.shape) throw argument_error{"packed samples are raw data, and need a --shape"};
      std::int64_t& samples = (*format.shape)[format.shape->size() - 1];
      if (samples >= 0) samples = packed_shape({samples}, *input.packing)[0];
      *type_says_little = true;
      return dtype::uint8;
    }
    *type_says_little = text.starts_with('<') || text.starts_with('=');
    if (!text.starts_with('>')) return parse_type(text);
    format.big_endian = true;
    return parse_type("<" + std::string{text.substr(1)});
  };
  const auto parse_order = [&format, type_says_little](std::string_view text) {
    const bool is_big = parse_byte_order(text);
    if (format.big_endian && !is_big) throw argument_error{"--dtype says big-endian"};
    if (*type_says_little && is_big) throw argument_error{"--dtype says little-endian"};
    return is_big;
  };
  command.add_option("--member", format.member, "The array of an archive or a checkpoint to read")
      ->type_name("NAME")
      ->group("Input");
  auto* shape = add("--shape", "N,N,...", format.shape, parse_integers,
                    "Read the input as raw data of this shape; one extent may be -1");
  shape->needs(add("--dtype", "TYPE", format.dtype, parse_ordered_type,
                   "The type of raw data or text, or bfloat16 for a .npy file of type V2"));
  add("--offset", "BYTES", format.offset, parse_integer, "Bytes to skip before raw data")
      ->needs(shape);
  add("--byte-order", "ORDER", format.big_endian, parse_order,
      "Of raw data: little (the default) or big")
      ->needs(shape);
  add("--delimiter", "CHAR", format.text.delimiter, parse_delimiter,
      "Between the columns of text: a character, tab or space");
  add("--decimal", "CHAR", format.text.decimal, parse_decimal, "The decimal mark of text: . or ,");
  add("--skip-rows", "N", format.text.skip_rows, parse_integer, "Lines of text before the numbers");
  add("--columns", "N,N,...", format.text.columns, parse_indices,
      "The columns of text to read, from 0; the others may hold anything");
  command
      .add_option("--missing", format.text.missing,
                  "A word of text that stands for a missing value; repeat it for more")
      ->type_name("WORD")
      ->allow_extra_args(false)
      ->group("Input");
  command
      .add_flag("--keep-empty-rows", format.text.keep_empty_rows, "Read empty rows of text as NaN")
      ->group("Input");
}

void add_devices_command(CLI::App& app, std::ostream& out) {
  auto* command = app.add_subcommand("devices", "List the devices present");
  const auto request = std::make_shared<devices_request>();
  command->add_flag("--json", request->json, "Print one JSON object");
  add_device(*command, request->only, "List only this one");
  command->footer(devices_examples);
  command->callback([request, &out] { list_devices(*request, out); });
}

void add_convert_command(CLI::App& app, std::ostream& err) {
  auto* command = app.add_subcommand("convert", "Slice, permute, scale and cast an array file");
  const auto request = std::make_shared<convert_request>();
  const auto format = std::make_shared<std::optional<write_options>>();
  command
      ->add_option("FILES", request->input_paths,
                   std::string{"IN... OUT. IN is "} + input_help +
                       ". OUT is .npy, .npz or .safetensors; .csv, .tsv or .txt for text; or .raw, "
                       ".bin, .dat or no ending for raw data")
      ->type_name("FILE")
      ->required();
  add_parsed(*command, "--format", "FORMAT", *format, parse_format,
             "Of the output, whatever its name: npy, npz, safetensors, csv, tsv, txt or raw");
  command->add_option("--name", request->name, "Of the one array in an archive or a checkpoint")
      ->type_name("NAME");
  add_parsed(*command, "--shard-size", "SIZE", request->shard_bytes, parse_memory,
             "Make OUT a folder of safetensors shards of this size, with an index");
  add_input(*command, request->input);
  auto* const take =
      add_parsed(*command, "--take", "LIST", request->take, listed_or_in_file(parse_indices),
                 "Keep these indices of an axis: numbers between commas, or a file of them");
  add_parsed(*command, "--take-axis", "N", request->take_axis, parse_axis,
             "The axis of each sliced input that --take is for; 0 by default")
      ->needs(take);
  command->add_flag(
      "--stack", request->stacks,
      "Give even one input a new first axis, and let several replace an OUT that exists");
  auto* const bins =
      add_parsed(*command, "--bin", "N,N,...", request->bins, parse_integers,
                 "Give one number for each bin of these extents; -1 is a whole axis");
  add_parsed(*command, "--bin-by", "HOW", request->bin_by, parse_bin_rule,
             "mean (the default), sum, min or max")
      ->needs(bins);
  add_parsed(*command, "--permute", "AXES", request->axes, parse_integers,
             "The order of the axes, as in NumPy's transpose");
  auto* const pattern =
      command
          ->add_option("--rearrange", request->pattern,
                       "Split, permute and merge axes, as einops does: 'b (h p) w -> b h (w p)'")
          ->type_name("PATTERN")
          ->excludes("--permute");
  add_parsed(*command, "--lengths", "NAME=N,...", request->lengths, parse_lengths,
             "Of the axes that --rearrange splits off")
      ->needs(pattern);
  const auto parse_output_type = [&packing = request->packing](std::string_view text) {
    packing = packing_named(text);
    return packing ? sample_type(*packing) : parse_type(text);
  };
  add_parsed(*command, "--to", "TYPE", request->output_type, parse_output_type,
             "The output's type; by default the input's. A fractional scale of integers needs it");
  const auto reals = listed_or_in_file(parse_reals);
  add_parsed(
      *command, "--scale", "LIST", request->scale, reals,
      "Multiply by one value, or one per channel: numbers between commas, or a file of them");
  add_parsed(*command, "--bias", "LIST", request->bias, reals, "Then add these");
  add_parsed(*command, "--mean", "LIST", request->mean, reals, "Then subtract these");
  add_parsed(*command, "--std", "LIST", request->deviation, reals, "Then divide by these");
  add_parsed(*command, "--channel-axis", "N", request->options.channel_axis, parse_axis,
             "The axis of the output that holds the channels");
  add_parsed(*command, "--rounding", "MODE", request->options.rounding, parse_rounding,
             "To an integer: nearest (the default) or zero");
  command->footer(convert_examples);
  command->callback([request, format, &err] {
    std::vector<std::string>& paths = request->input_paths;
    if (paths.size() < 2) throw CLI::RequiredError{"OUT"};
    try {
      request->output_path = parse_output_path(paths.back());
      request->format = *format                ? **format
                        : request->shard_bytes ? write_options{file_format::safetensors}
                                               : write_options::for_name(request->output_path);
    } catch (const argument_error& problem) {
      throw CLI::ValidationError{"OUT", with_flags(problem)};
    }
    paths.pop_back();
    // `convert *.npy`, with the output forgotten, would replace the last of the inputs.
    std::error_code absent;
    if (paths.size() > 1 && !request->stacks &&
        std::filesystem::exists(request->output_path, absent)) {
      throw CLI::ValidationError{
          "OUT",
          "'" + request->output_path + "' exists; add --stack to replace it with the other files"};
    }
    convert(*request, err);
  });
}

void add_show_command(CLI::App& app, std::ostream& out, std::ostream& err) {
  auto* command = app.add_subcommand("show", "Print an array file as NumPy would");
  const auto request = std::make_shared<show_request>();
  command->add_option("IN", request->input_path, input_help)->type_name("FILE")->required();
  add_input(*command, request->input);
  command->footer(
      "Examples:\n  restride show volume.npy\n  restride show volume.npy --slice 0,:4,-4:");
  command->callback([request, &out, &err] { show(*request, out, err); });
}

void add_stats_command(CLI::App& app, std::ostream& out, std::ostream& err) {
  auto* command = app.add_subcommand("stats", "Count, mean, deviation, minimum and maximum");
  const auto request = std::make_shared<stats_request>();
  command->add_option("IN", request->input_paths, input_help)->type_name("FILE")->required();
  add_input(*command, request->input);
  add_parsed(*command, "--axis", "AXES", request->options.axis, parse_axes,
             "The axes of the slice to reduce, or none; all by default");
  add_parsed(*command, "--ddof", "N", request->options.ddof, parse_integer,
             "The variance divides by the count less this; 0 by default");
  command->add_flag("--skip-nan", request->options.skip_nan, "Leave out NaNs");
  add_parsed(*command, "--no-data", "VALUE", request->options.no_data, parse_scalar,
             "Leave out elements with this value");
  command->add_flag("--json", request->json, "Print one JSON object");
  add_parsed(*command, "--output", "FILE", request->output_path, parse_archive_path,
             "Save the results as a .npz archive, and print nothing")
      ->excludes("--json");
  command->footer(stats_examples);
  command->callback([request, &out, &err] { print_stats(*request, out, err); });
}

void add_bench_command(CLI::App& app, std::ostream& out) {
  auto* command = app.add_subcommand("bench", "Time and verify copies, beside memcpy");
  const auto request = std::make_shared<bench::request>();
  command->add_option("TABLE", request->table_path, "The cases; by default the built-in layouts")
      ->type_name("FILE");
  auto* random =
      command->add_option("--random", request->random_cases, "Run N random cases instead")
          ->type_name("N")
          ->check(CLI::Range(1, 100'000))
          ->excludes("TABLE");
  command->add_option("--seed", request->seed, "Picks the random cases; 1 by default")
      ->needs(random);
  command->add_option("--filter", request->filter, "Run only cases whose name contains this");
  command->add_flag("--explain", request->explain, "Print each case's plan");
  command->add_flag("--json", request->json, "Print one JSON object");
  add_device(*command, request->where, "What to measure");
  command->footer(bench_examples);
  command->callback([request, &out] { bench::run(*request, out); });
}

void add_probe_command(CLI::App& app, std::ostream& out, exit_status& status) {
  auto* command = app.add_subcommand("probe", "Measure a device's memory, and judge the figures");
  const auto request = std::make_shared<probe_request>();
  probe_options& options = request->options;
  add_parsed(*command, "--tests", "NAME,...", options.tests, parse_test_names,
             "Run only these tests");
  add_parsed(*command, "--widths", "N,N,...", options.widths, parse_widths,
             "Floats in each access, from 1, 2, 3, 4, 8 and 16");
  add_parsed(*command, "--size", "BYTES", options.size_bytes, parse_memory,
             "Of each of the two buffers, such as 512M or 2G");
  command->add_option("--iterations", options.iterations, "Timed samples for each result")
      ->type_name("N");
  command->add_option("--baseline", request->baseline_path, "Compare with a saved --json report")
      ->type_name("FILE");
  add_parsed(*command, "--html", "FILE", request->html_path, parse_output_path,
             "Also write a page with plots");
  command->add_flag("--json", request->json, "Print one JSON object");
  add_device(*command, request->where, "What to measure");
  command->footer(probe_help());
  command->callback([request, &out, &status] {
    if (run_probe(*request, out) == probe_verdict::degraded) status = exit_status::degraded;
  });
}

exit_status parse_and_run(int argc, const char* const* argv, std::ostream& out, std::ostream& err) {
  CLI::App app{"Copies any array layout to any layout at memcpy speed.", "restride"};
  app.set_version_flag("--version", "restride " + std::string{version()});
  app.footer(main_examples);
  // Requiring one would answer a misspelt command without naming it.
  app.require_subcommand(0, 1);
  add_devices_command(app, out);
  add_convert_command(app, err);
  add_show_command(app, out, err);
  add_stats_command(app, out, err);
  add_bench_command(app, out);
  auto status = exit_status::done;
  add_probe_command(app, out, status);
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError{"A command"};
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version, out);
  }
  return status;
}

}  // namespace

exit_status run(int argc, const char* const* argv, std::ostream& results, std::ostream& messages) {
  plain_text_buffer plain_results{results};
  plain_text_buffer plain_messages{messages};
  std::ostream out{&plain_results};
  std::ostream err{&plain_messages};
  try {
    const exit_status status = parse_and_run(argc, argv, out, err);
    if (out.flush()) return status;
    err << "restride: standard output cannot be written\n";
  } catch (const CLI::ParseError& problem) {
    err << "restride: " << problem.what() << "\nAdd --help for the usage, with examples.\n";
    return exit_status::bad_usage;
  } catch (const std::bad_alloc&) {
    err << "restride: out of host memory\n";
  } catch (const error& problem) {
    err << "restride: " << with_flags(problem) << '\n';
  } catch (const std::exception& problem) {
    err << "restride: " << problem.what() << '\n';
  }
  return exit_status::failure;
}

}  // namespace restride::cli
