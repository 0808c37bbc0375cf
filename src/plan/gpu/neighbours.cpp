#include "plan/gpu/neighbours.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <iterator>
#include <limits>
#include <ranges>
#include <span>

#include "kernels/types.hpp"
#include "plan/gpu/tuning.hpp"

namespace restride::detail::gpu {
namespace {

constexpr std::int64_t line_bytes = 128;
constexpr std::size_t most_axes_on_a_side = 3;

struct leading_axis {
  int axis = 0;
  double tiles = 0;
  double source_share = 0;  // Of the run ends whose neighbour is one step along this axis.
  double destination_share = 0;
  double priority = 0;
};

class leading_axes {
 public:
  // Follows one side's axes outwards, for as long as they carry its runs on.
  template <class Order>
  void follow(const tiling_problem& tiling, const tile_extents& extents, const Order& order,
              std::int64_t span, std::int64_t copy_axis::* stride, double leading_axis::* share) {
    double unreached = 1;
    std::size_t found = 0;
    for (const int index : order) {
      const copy_axis& axis = tiling.problem.axes[index];
      const std::int64_t distance = std::abs(axis.*stride);
      if (found == most_axes_on_a_side || distance >= span + line_bytes) return;
      span += distance * (axis.extent - 1);
      if (extents[index] == axis.extent) continue;
      leading_axis& entry = entry_for(index);
      entry.tiles = static_cast<double>(divide_up(axis.extent, extents[index]));
      entry.*share = unreached * (1 - 1 / entry.tiles);
      // A neighbour along the next axis is still close in memory, if not at the run's end.
      unreached /= std::sqrt(entry.tiles);
      ++found;
    }
  }

  std::span<leading_axis> all() { return std::span{entries_}.first(count_); }

 private:
  leading_axis& entry_for(int axis) {
    const auto found = std::ranges::find(all(), axis, &leading_axis::axis);
    return found != all().end() ? *found : entries_[count_++] = {axis};
  }

  std::array<leading_axis, 2 * most_axes_on_a_side> entries_;
  std::size_t count_ = 0;
};

// What one side loses, in bytes a tile, if no neighbour is near.
double bytes_at_stake(const tile_side& side, std::int64_t block, double for_each_run) {
  const double shared = side.bytes_touched(block) - static_cast<double>(side.run_bytes);
  return (shared + for_each_run) * static_cast<double>(side.runs);
}

}  // namespace

std::vector<int> walk_to_neighbours(const tiling_problem& tiling, const tile_extents& extents,
                                    const tile_geometry& geometry) {
  leading_axes leading;
  leading.follow(tiling, extents, std::views::iota(0, static_cast<int>(extents.size())),
                 tiling.destination_size, &copy_axis::destination_stride,
                 &leading_axis::destination_share);
  leading.follow(tiling, extents, tiling.source_order, tiling.source_size,
                 &copy_axis::source_stride, &leading_axis::source_share);

  // An axis multiplies the distance to the neighbours along all later ones by its count. So the
  // most gain for the least delay goes first, as in scheduling by Smith's rule.
  const double in_source = bytes_at_stake(geometry.source, tuning::fetched_bytes, 0);
  const bool splits_sectors = geometry.destination.alignment < kernels::SECTOR_BYTES;
  const double in_destination = bytes_at_stake(
      geometry.destination, line_bytes,
      tuning::page_locality_bytes + (splits_sectors ? tuning::split_sector_bytes : 0));
  const auto source_bytes = static_cast<double>(geometry.source.runs * geometry.source.run_bytes);
  const bool shares_much = in_source >= tuning::much_shared * source_bytes;
  for (leading_axis& entry : leading.all()) {
    entry.priority = (entry.source_share * in_source + entry.destination_share * in_destination) /
                     std::log2(static_cast<float>(entry.tiles));
    // So few tiles leave every other neighbour near, and would otherwise fetch much twice.
    if (shares_much && entry.tiles <= tuning::few_tiles && entry.source_share >= 0.5) {
      entry.priority = std::numeric_limits<double>::infinity();
    }
  }
  std::ranges::stable_sort(leading.all(), std::greater{}, &leading_axis::priority);

  std::vector<int> axes;
  std::ranges::transform(leading.all(), std::back_inserter(axes), &leading_axis::axis);
  return axes;
}

}  // namespace restride::detail::gpu
