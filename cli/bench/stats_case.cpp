#include "cli/bench/stats_case.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <restride/error.hpp>
#include <restride/stats.hpp>

#include "cli/slices.hpp"
#include "cli/stats.hpp"
#include "cli/text.hpp"

namespace restride::cli::bench {
namespace {

struct stats_columns {
  std::size_t name, shape, type, slice, axis;
};

stats_case read_stats_case(const std::vector<std::string>& cells, const stats_columns& at) {
  // No device comes near this, and sums of sizes below it cannot overflow.
  constexpr std::int64_t most_elements = std::int64_t{1} << 54;
  const layout stored{dtype::parse(cells[at.type]), parse_integers(cells[at.shape])};
  const layout source =
      cells[at.slice] == table::none ? stored : apply_slices(stored, parse_slices(cells[at.slice]));
  if (source.size() == 0) {
    throw shape_error{fmt::format("shape {} has nothing to time", source.shape().to_string())};
  }
  if (stored.size() > most_elements) {
    throw shape_error{fmt::format("shape {} fits no device", stored.shape().to_string())};
  }
  const axis_list axes =
      cells[at.axis] == table::none ? axis_list{std::nullopt} : parse_axes(cells[at.axis]);
  // A plan checks the axes and the type, and touches no element.
  const stats_plan plan{device::cpu(), host_view(&stored, source), {.axis = axes}};

  stats_case job{cells[at.name], stored, source, {}, {}, layout{dtype::float64, plan.shape()}};
  const auto& listed = axes.listed();
  for (int axis = 0; axis < source.rank(); ++axis) {
    const auto is_it = [&](std::int64_t i) { return i == axis || i == axis - source.rank(); };
    (!listed || std::ranges::any_of(*listed, is_it) ? job.reduced : job.kept).push_back(axis);
  }
  return job;
}

}  // namespace

bool holds_statistics(const table& cases) {
  return cases.has_column("axis") && !cases.has_column("to");
}

std::vector<stats_case> read_stats_cases(const table& cases) {
  const stats_columns at{cases.column("name"), cases.column("shape"), cases.column("dtype"),
                         cases.column("slice"), cases.column("axis")};
  return cases.read_rows([&](const auto& cells) { return read_stats_case(cells, at); });
}

}  // namespace restride::cli::bench
