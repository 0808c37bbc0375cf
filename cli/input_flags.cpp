#include "cli/input_flags.hpp"

#include <cctype>
#include <string>
#include <utility>

#include <fmt/core.h>

#include <restride/error.hpp>

namespace restride::cli {
namespace {

std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

}  // namespace

dtype parse_type(std::string_view text) {
  // NumPy's plain bytes are the one name that needs its capital.
  if (text.find('V') != std::string_view::npos) return dtype::parse(text);
  std::string name = lower_case(text);
  for (const std::string_view module : {"np.", "numpy.", "torch."}) {
    if (name.starts_with(module)) name.erase(0, module.size());
  }
  if (name.ends_with("_t")) name.resize(name.size() - 2);
  // "float", "int" and "long" are left out, since C and NumPy disagree on their sizes.
  for (const auto& [alias, type] : {std::pair{"half", dtype::float16},
                                    {"fp16", dtype::float16},
                                    {"single", dtype::float32},
                                    {"fp32", dtype::float32},
                                    {"double", dtype::float64},
                                    {"fp64", dtype::float64},
                                    {"short", dtype::int16},
                                    {"ushort", dtype::uint16}}) {
    if (name == alias) return type;
  }
  return dtype::parse(name);
}

std::optional<sample_format> packing_named(std::string_view text) {
  try {
    return parse_sample_format(lower_case(text));
  } catch (const argument_error&) {
    return {};
  }
}

bool parse_byte_order(std::string_view text) {
  const std::string order = lower_case(text);
  if (order == "big" || order == "little") return order == "big";
  throw argument_error{fmt::format("'{}' is neither 'big' nor 'little'", text)};
}

char parse_delimiter(std::string_view text) {
  if (text == "tab" || text == "\\t") return '\t';
  if (text == "space") return ' ';
  if (text.size() == 1) return text.front();
  throw argument_error{fmt::format("'{}' is not one character, 'tab' or 'space'", text)};
}

char parse_decimal(std::string_view text) {
  if (text == "." || text == ",") return text.front();
  throw argument_error{fmt::format("'{}' is neither '.' nor ','", text)};
}

std::string parse_output_path(std::string_view text) {
  if (text.empty()) throw argument_error{"the name is empty"};
  if (text == "-") throw argument_error{"for standard output, write /dev/stdout in place of '-'"};
  return std::string{text};
}

write_options parse_format(std::string_view text) {
  const std::string name = lower_case(text);
  for (const std::string_view known : {"npy", "npz", "safetensors", "csv", "tsv", "txt", "raw"}) {
    if (name == known) return write_options::for_name("." + name);
  }
  throw argument_error{
      fmt::format("'{}' is not npy, npz, safetensors, csv, tsv, txt or raw", text)};
}

std::optional<device> parse_device_for_files(std::string_view text) {
  if (text == "auto") return std::nullopt;
  return device::parse(text);
}

}  // namespace restride::cli
