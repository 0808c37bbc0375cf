// Each file is opened once, and its results are merged into the totals a part at a time.

#include "cli/stats.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "cli/messages.hpp"
#include "cli/progress.hpp"
#include "cli/stats_report.hpp"
#include "cli/text.hpp"

namespace restride::cli {
namespace {

template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  Number value{};
  const char* const first = text.data();
  const auto [end, fault] = std::from_chars(first, first + text.size(), value);
  if (fault != std::errc{} || end != first + text.size()) return std::nullopt;
  return value;
}

/// `stats` itself refuses axes that are absent or repeated.
dims kept_extents(const layout& elements, const axis_list& axes) {
  dims kept;
  const auto& reduced = axes.listed();
  for (int axis = 0; reduced && axis < elements.rank(); ++axis) {
    const auto is_this = [&](auto listed) {
      return listed == axis || listed == axis - elements.rank();
    };
    if (std::ranges::none_of(*reduced, is_this)) kept.push_back(elements.extent(axis));
  }
  return kept;
}

/// Calls `work`, and names the file in what it refuses.
template <class Work>
void in_file(const std::string& path, const Work& work) {
  try {
    work();
  } catch (const argument_error& problem) {
    throw argument_error{fmt::format("{} (in '{}')", with_flags(problem), path)};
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

void print_stats(const stats_request& request, std::ostream& out, std::ostream& err) {
  const stream s = stream_for_files(request.input);
  const std::vector<std::string>& paths = request.input_paths;
  dims shape;
  stats_spool totals;
  // Once, since it decides where the results are cut.
  const std::int64_t memory = memory_limit(request.input);
  for (const std::string& path : paths) {
    if (std::error_code absent;
        request.output_path && std::filesystem::equivalent(path, *request.output_path, absent))
      throw argument_error{
          fmt::format("stats: the results would replace '{}'. Name another file", path)};
    const array_reader array = open_input(path, request.input.format, err);
    stored_view input = array.stored();
    in_file(path, [&] { input = chosen_elements(array, request.input); });
    const dims kept = kept_extents(input.elements, request.options.axis);
    if (&path == paths.data()) shape = kept;
    if (kept != shape) {
      throw shape_error{fmt::format("stats: the kept axes have shape {} in '{}' but {} in '{}'",
                                    shape.to_string(), paths.front(), kept.to_string(), path)};
    }
    stats_spool earlier = std::exchange(totals, {});
    earlier.rewind();
    progress_bar bar{"stats", input.elements.size() * input.elements.dtype().size()};
    in_file(path, [&] {
      stats_in_parts(s, input, request.options,
                     {memory, [&](std::int64_t bytes) { bar.advance(bytes); }},
                     [&](statistics part) {
                       const std::optional<statistics> total = earlier.read();
                       totals.append(total ? total->merge(part) : std::move(part));
                     });
    });
  }
  if (request.output_path) return save_stats(shape, totals, *request.output_path, memory);
  (request.json ? print_stats_json : print_stats_table)(shape, totals, out);
}

}  // namespace restride::cli
