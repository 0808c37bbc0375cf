#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <restride/dims.hpp>

namespace restride::cli {

/// The pieces between separators, without the blanks around them. Empty text is one empty piece.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The items between commas. As in Python, one more comma may follow the last.
std::vector<std::string_view> split_list(std::string_view text);

// Each of these throws an `argument_error` that quotes what it could not read.

std::int64_t parse_integer(std::string_view text);
/// An integer too large for 64 bits becomes the nearest that fits.
std::int64_t parse_clamped_integer(std::string_view text);
int parse_axis(std::string_view text);
dims parse_integers(std::string_view text);
std::vector<double> parse_reals(std::string_view text);

}  // namespace restride::cli
