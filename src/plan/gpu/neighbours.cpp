#include "plan/gpu/neighbours.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ranges>
#include <span>

#include "kernels/types.hpp"
#include "plan/gpu/tuning.hpp"

namespace restride::detail::gpu {
namespace {

constexpr std::int64_t line_bytes = 128;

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
    int found = 0;
    for (const int index : order) {
      const copy_axis& axis = tiling.problem.axes[index];
      const std::int64_t distance = std::abs(axis.*stride);
      if (found == 2 || distance >= span + line_bytes) return;
      span += distance * (axis.extent - 1);
      if (extents[index] == axis.extent) continue;
      leading_axis& entry = entry_for(index);
      entry.tiles = static_cast<double>(divide_up(axis.extent, extents[index]));
      entry.*share = unreached * (1 - 1 / entry.tiles);
      unreached /= entry.tiles;
      ++found;
    }
  }

  std::span<leading_axis> all() { return std::span{entries_}.first(count_); }

 private:
  leading_axis& entry_for(int axis) {
    const auto found = std::ranges::find(all(), axis, &leading_axis::axis);
    return found != all().end() ? *found : entries_[count_++] = {axis};
  }

  std::array<leading_axis, 4> entries_;
  std::size_t count_ = 0;
};

// What one side loses, in bytes a tile, if no neighbour is near.
double bytes_at_stake(const tile_side& side) {
  const double shared = side.bytes_touched(line_bytes) - static_cast<double>(side.run_bytes);
  return (shared + tuning::page_locality_bytes) * static_cast<double>(side.runs);
}

}  // namespace

neighbour_walk walk_to_neighbours(const tiling_problem& tiling, const tile_extents& extents,
                                  const tile_geometry& geometry) {
  leading_axes leading;
  leading.follow(tiling, extents, std::views::iota(0, static_cast<int>(extents.size())),
                 tiling.destination_size, &copy_axis::destination_stride,
                 &leading_axis::destination_share);
  leading.follow(tiling, extents, tiling.source_order, tiling.source_size,
                 &copy_axis::source_stride, &leading_axis::source_share);

  // An axis multiplies the distance to the neighbours along all later ones by its count. So the
  // most gain for the least delay goes first, as in scheduling by Smith's rule.
  const double in_source = bytes_at_stake(geometry.source);
  const bool splits_sectors = geometry.destination.alignment < kernels::SECTOR_BYTES;
  const double in_destination =
      bytes_at_stake(geometry.destination) +
      (splits_sectors ? tuning::split_sector_bytes * static_cast<double>(geometry.destination.runs)
                      : 0);
  for (leading_axis& entry : leading.all()) {
    entry.priority = (entry.source_share * in_source + entry.destination_share * in_destination) /
                     std::log2(static_cast<float>(entry.tiles));
  }
  for (auto rest = leading.all(); !rest.empty(); rest = rest.subspan(1)) {
    std::swap(rest.front(), *std::ranges::max_element(rest, {}, &leading_axis::priority));
  }

  neighbour_walk walk;
  double distance =
      geometry.fill *
      static_cast<double>(geometry.elements * (tiling.source_size + tiling.destination_size)) /
      tuning::cache_reach_bytes;
  for (const leading_axis& entry : leading.all()) {
    const double still_cached = 1 / (1 + distance * distance);
    walk.axes[walk.count++] = entry.axis;
    walk.far_in_destination -= entry.destination_share * still_cached;
    distance *= entry.tiles;
  }
  return walk;
}

}  // namespace restride::detail::gpu
