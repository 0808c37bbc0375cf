#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include <restride/layout.hpp>

namespace restride::cli {

struct slice_range {
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> stop;
  std::int64_t step = 1;
};

struct ellipsis {};

/// What stands between two commas in NumPy's brackets: a range, an index, or "...".
using slice_item = std::variant<slice_range, std::int64_t, ellipsis>;

/// Reads text such as ":,10:20,::-1" or "...,0". Throws `argument_error`.
std::vector<slice_item> parse_slices(std::string_view text);

/// Slices as NumPy does: ranges are clamped, and an index drops its axis. Throws `range_error` for
/// an index outside its axis, or more items than axes.
layout apply_slices(layout elements, const std::vector<slice_item>& items);

}  // namespace restride::cli
