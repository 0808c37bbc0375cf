#pragma once

// The grammar of `rearrange`'s patterns.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace restride::detail {

inline constexpr std::string_view ellipsis = "...";

struct pattern_name {
  std::string_view text;
  std::size_t place;
};

struct pattern_axis {
  std::vector<pattern_name> names;
  std::size_t place;
  bool is_bracketed;
};

struct pattern_sides {
  std::vector<pattern_axis> left;
  std::vector<pattern_axis> right;
};

/// Throws `argument_error` unless both sides have the same names, once each.
pattern_sides parse_pattern(std::string_view pattern);

/// A message that shows the pattern, and a caret under its byte `place`.
std::string point_at(std::string_view pattern, std::size_t place, std::string_view problem);

}  // namespace restride::detail
