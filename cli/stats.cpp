#include "cli/stats.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <ostream>
#include <utility>

#include <fmt/core.h>

#include <restride/error.hpp>
#include <restride/npy.hpp>

#include "cli/devices.hpp"
#include "cli/json.hpp"
#include "cli/text.hpp"

namespace restride::cli {
namespace {

using table_row = std::array<std::string, 7>;

template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  Number value{};
  const char* const first = text.data();
  const auto [end, fault] = std::from_chars(first, first + text.size(), value);
  if (fault != std::errc{} || end != first + text.size()) return std::nullopt;
  return value;
}

statistics stats_of_file(const stream& s, const std::string& path, const stats_request& request) {
  const input_description& input = request.input;
  const any_array whole = input.shape && input.type
                              ? load_raw(s, path, *input.type, *input.shape, input.offset)
                              : load_npy(s, path, {.type = input.type});
  try {
    const auto source =
        whole.view().as_strided(apply_slices(whole.view().layout(), request.slices));
    return stats(s, source, request.options).get();
  } catch (const argument_error& problem) {
    throw argument_error{fmt::format("{} (in '{}')", problem.what(), path)};
  }
}

std::string index_name(const dims& shape, std::int64_t result) {
  if (shape.empty()) return "all";
  std::string name;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    name.insert(0, fmt::format("{}{}", axis == 0 ? "" : ",", result % shape[axis]));
    result /= shape[axis];
  }
  return name;
}

void print_table(const statistics& all, std::ostream& out) {
  const auto cell = [](double value) { return fmt::format("{:.9g}", value); };
  // Row -1 is the heading. Rows are made twice, since there may be too many to keep.
  const auto row = [&](std::int64_t i) -> table_row {
    if (i < 0) return {"index", "count", "mean", "std", "var", "min", "max"};
    return {index_name(all.shape, i), std::to_string(all.count[i]),
            cell(all.mean[i]),        cell(all.std[i]),
            cell(all.var[i]),         cell(all.min[i]),
            cell(all.max[i])};
  };
  std::array<std::size_t, std::tuple_size_v<table_row>> widths{};
  for (std::int64_t i = -1; i < std::ssize(all.count); ++i) {
    std::ranges::transform(row(i), widths, widths.begin(), [](const auto& text, std::size_t width) {
      return std::max(text.size(), width);
    });
  }
  for (std::int64_t i = -1; i < std::ssize(all.count); ++i) {
    const table_row cells = row(i);
    out << fmt::format("{:<{}}", cells[0], widths[0]);
    for (std::size_t c = 1; c < cells.size(); ++c)
      out << fmt::format("  {:>{}}", cells[c], widths[c]);
    out << '\n';
  }
}

}  // namespace

dims parse_axes(std::string_view text) {
  return text.empty() || text == "none" ? dims{} : parse_integers(text);
}

scalar parse_scalar(std::string_view text) {
  if (const auto number = parse_whole<std::int64_t>(text)) return *number;
  if (const auto number = parse_whole<std::uint64_t>(text)) return *number;
  if (const auto number = parse_whole<double>(text)) return *number;
  throw argument_error{fmt::format("'{}' is not a number", text)};
}

void print_stats(const stats_request& request, std::ostream& out) {
  const stream s{chosen_or_best(request.where)};
  const std::vector<std::string>& paths = request.input_paths;
  statistics all = stats_of_file(s, paths.front(), request);
  for (std::size_t i = 1; i < paths.size(); ++i) {
    const statistics next = stats_of_file(s, paths[i], request);
    if (next.shape != all.shape) {
      throw shape_error{fmt::format("stats: the kept axes have shape {} in '{}' but {} in '{}'",
                                    all.shape.to_string(), paths.front(), next.shape.to_string(),
                                    paths[i])};
    }
    all = all.merge(next);
  }
  if (request.json) {
    print_json(all, out);
  } else {
    print_table(all, out);
  }
}

}  // namespace restride::cli
