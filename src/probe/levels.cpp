#include "probe/levels.hpp"

#include <algorithm>
#include <span>

namespace restride::detail::probing {
namespace {

// For a device that does not tell: no cache is smaller or larger than these.
constexpr std::int64_t smallest_last_cache = std::int64_t{128} << 10;
constexpr std::int64_t largest_last_cache = std::int64_t{256} << 20;

constexpr double plateau_tolerance = 1.15;
constexpr std::size_t plateau_points = 3;

using sweep_points = std::span<const probe_result* const>;

// The longest run whose fastest and slowest points are within the tolerance.
sweep_points longest_flat_run(sweep_points points) {
  sweep_points best;
  for (std::size_t begin = 0; begin < points.size(); ++begin) {
    double low = *points[begin]->gb_per_s;
    double high = low;
    for (std::size_t end = begin; end < points.size(); ++end) {
      low = std::min(low, *points[end]->gb_per_s);
      high = std::max(high, *points[end]->gb_per_s);
      if (high > low * plateau_tolerance) break;
      if (end + 1 - begin >= best.size()) best = points.subspan(begin, end + 1 - begin);
    }
  }
  return best;
}

// A point that one level serves names the run, if there is one.
std::string level_of_run(sweep_points run) {
  for (const probe_result* point : run) {
    if (point->level->find('+') == std::string::npos) return *point->level;
  }
  return *run[run.size() / 2]->level;
}

// Takes the longest run first, so that a slope before it cannot cut it in two.
void collect_plateaus(sweep_points points, std::vector<probe_plateau>& found) {
  const sweep_points run = longest_flat_run(points);
  if (run.size() < plateau_points) return;
  std::string level = level_of_run(run);
  // Between two known levels, a flat stretch is only a gentle part of the slope.
  const bool is_between = level.starts_with('L') && level.find('+') != std::string::npos;
  if (!is_between && std::ranges::count(found, level, &probe_plateau::level) == 0) {
    std::vector<double> speeds;
    for (const probe_result* point : run) speeds.push_back(*point->gb_per_s);
    found.push_back({std::move(level), *run.front()->footprint_bytes, *run.back()->footprint_bytes,
                     quantile(speeds, 0.5)});
  }
  const auto before = static_cast<std::size_t>(run.data() - points.data());
  collect_plateaus(points.first(before), found);
  collect_plateaus(points.subspan(before + run.size()), found);
}

}  // namespace

std::string level_of(std::int64_t footprint_bytes, const std::vector<std::int64_t>& cache_bytes) {
  if (cache_bytes.empty()) {
    if (footprint_bytes <= smallest_last_cache / 2) return "cache";
    return footprint_bytes >= 4 * largest_last_cache ? "DRAM" : "cache+DRAM";
  }
  const auto name = [&](std::size_t level) {
    return level < cache_bytes.size() ? "L" + std::to_string(level + 1) : "DRAM";
  };
  for (std::size_t level = 0; level < cache_bytes.size(); ++level) {
    if (footprint_bytes <= cache_bytes[level] / 2) return name(level);
    if (footprint_bytes < 4 * cache_bytes[level]) return name(level) + '+' + name(level + 1);
  }
  return "DRAM";
}

std::vector<probe_plateau> find_plateaus(const std::vector<probe_result>& results) {
  std::vector<const probe_result*> points;
  for (const probe_result& row : results) {
    if (row.test == "footprint_sweep" && row.gb_per_s && row.footprint_bytes && row.level) {
      points.push_back(&row);
    }
  }
  std::vector<probe_plateau> found;
  collect_plateaus(points, found);
  std::ranges::sort(found, {}, &probe_plateau::from_bytes);
  return found;
}

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const std::size_t above = std::min(below + 1, values.size() - 1);
  return values[below] + (values[above] - values[below]) * (position - static_cast<double>(below));
}

}  // namespace restride::detail::probing
