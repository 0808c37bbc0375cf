// The kept axes are cut into tiles whose results fit in memory, and usually one tile holds them
// all. Each file is opened once, and its blocks are merged into the totals of every tile.

#include "cli/stats.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "cli/blocks.hpp"
#include "cli/stats_report.hpp"
#include "cli/text.hpp"

namespace restride::cli {
namespace {

/// A result, with its sums, is held for the total so far, for a block, and for the two merged.
constexpr std::int64_t bytes_for_a_result = 512;
constexpr std::int64_t most_results_in_a_tile = 1 << 18;
constexpr std::int64_t block_bytes = 32 << 20;

template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  Number value{};
  const char* const first = text.data();
  const auto [end, fault] = std::from_chars(first, first + text.size(), value);
  if (fault != std::errc{} || end != first + text.size()) return std::nullopt;
  return value;
}

/// A file's slice, and the axes of it that are not reduced.
struct source {
  source(const std::string& file_path, const stats_request& request, std::ostream& err)
      : path{file_path},
        file{open_input(path, request.input.format, err)},
        elements{file.layout()} {
    try {
      elements = apply_slices(elements, request.input.slices);
    } catch (const argument_error& problem) {
      refuse(problem);
    }
    // `stats` itself refuses axes that are absent or repeated.
    const auto& reduced = request.options.axis.listed();
    for (int axis = 0; reduced && axis < elements.rank(); ++axis) {
      const auto is_this = [&](auto listed) {
        return listed == axis || listed == axis - elements.rank();
      };
      if (std::ranges::any_of(*reduced, is_this)) continue;
      kept_axes.push_back(axis);
      kept_shape.push_back(elements.extent(axis));
    }
  }

  [[noreturn]] void refuse(const argument_error& problem) const {
    throw argument_error{fmt::format("{} (in '{}')", problem.what(), path)};
  }

  std::string path;
  array_reader file;
  layout elements;
  std::vector<int> kept_axes;
  dims kept_shape;
};

struct tile {
  dims origin;
  dims shape;
};

void add_tile(const stream& s, const source& input, const tile& kept, std::int64_t memory,
              const stats_options& options, const std::string& label,
              std::optional<statistics>& total) {
  layout part = input.elements;
  // Two blocks are in flight, and a device has a third.
  const std::int64_t size = part.dtype().size();
  const std::int64_t most =
      std::min(elements_within(memory, 3 * size), std::max<std::int64_t>(block_bytes / size, 1));
  block_limits limits{most, most, std::vector(part.rank(), 1)};
  for (int i = 0; i < kept.shape.size(); ++i) {
    const int axis = input.kept_axes[i];
    part = part.slice(axis, kept.origin[i],
                      std::min(kept.origin[i] + kept.shape[i], part.extent(axis)));
    limits.least[axis] = part.extent(axis);
  }
  for_each_block(input.file, part, choose_block({part}, limits), label,
                 [&](const dims& /*origin*/, const any_const_view& block) {
                   try {
                     statistics next = stats(s, block, options).get();
                     total = total ? total->merge(next) : std::move(next);
                   } catch (const argument_error& problem) {
                     input.refuse(problem);
                   }
                 });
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
  const std::int64_t half_memory = memory_limit(request.input) / 2;
  const std::int64_t most =
      std::min(elements_within(half_memory, bytes_for_a_result), most_results_in_a_tile);
  const std::vector<std::string>& paths = request.input_paths;
  dims shape;
  stats_spool totals;
  int pass = 0;
  for (const std::string& path : paths) {
    const source input{path, request, err};
    if (pass == 0) shape = input.kept_shape;
    if (input.kept_shape != shape) {
      throw shape_error{fmt::format("stats: the kept axes have shape {} in '{}' but {} in '{}'",
                                    shape.to_string(), paths.front(), input.kept_shape.to_string(),
                                    path)};
    }
    stats_spool earlier = std::exchange(totals, {});
    earlier.rewind();
    tile kept{std::vector(shape.size(), 0),
              choose_block({layout{dtype::uint8, shape}}, {most, most})};
    do {
      const std::string label = ++pass == 1 ? "stats" : fmt::format("stats, part {}", pass);
      std::optional<statistics> total = earlier.read();
      add_tile(s, input, kept, half_memory, request.options, label, total);
      totals.append(*std::move(total));
    } while (next_origin(kept.origin, shape, kept.shape));
  }
  (request.json ? print_stats_json : print_stats_table)(shape, totals, out);
}

}  // namespace restride::cli
