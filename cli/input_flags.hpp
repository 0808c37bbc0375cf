#pragma once

// The values of the options about files, as people type them. Each throws `argument_error`.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <restride/array_file.hpp>
#include <restride/device.hpp>
#include <restride/dtype.hpp>
#include <restride/pack.hpp>

namespace restride::cli {

/// What `dtype::parse` reads, in any case, and names such as "double", "fp16" and "np.uint8".
dtype parse_type(std::string_view text);
/// Nothing unless it names a packed format.
std::optional<sample_format> packing_named(std::string_view text);
/// Whether it is "big", as against "little".
bool parse_byte_order(std::string_view text);
/// One character, "tab" or "space".
char parse_delimiter(std::string_view text);
char parse_decimal(std::string_view text);
/// Refuses no name, and "-", which would name a file.
std::string parse_output_path(std::string_view text);
write_options parse_format(std::string_view text);
/// Nothing for "auto", which the command works out.
std::optional<device> parse_device_for_files(std::string_view text);

}  // namespace restride::cli
