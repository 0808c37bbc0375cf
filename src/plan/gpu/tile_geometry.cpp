#include "plan/gpu/tile_geometry.hpp"

#include <algorithm>
#include <cstdlib>

#include "kernels/types.hpp"

namespace restride::detail::gpu {
namespace {

using kernels::VECTOR_BYTES;
using kernels::WARP_LANES;

constexpr std::int64_t line_bytes = 128;

// A gap shorter than a vector is fetched anyway, so a run carries on across it.
constexpr std::int64_t longest_gap = VECTOR_BYTES;

// Collects the distances between the starts of runs, and finds the power of two that divides all.
class run_spacing {
 public:
  void add(std::int64_t distance) { bits_ |= distance; }

  void apply(tile_side& side, std::int64_t first_run) const {
    side.alignment = bits_ & -bits_;
    side.misalignment = first_run & (side.alignment - 1);
  }

 private:
  std::int64_t bits_ = line_bytes;
};

double axis_fill(std::int64_t extent, std::int64_t tile_extent) {
  if (tile_extent == 1 || tile_extent == extent) return 1;
  return static_cast<double>(extent) / static_cast<double>(round_up(extent, tile_extent));
}

tile_side measure_source(const tiling_problem& tiling, const tile_extents& extents) {
  tile_side side{.run_bytes = tiling.source_size};
  run_spacing spacing;
  std::int64_t first_run = tiling.source_address;
  bool run_is_open = true;
  for (const int index : tiling.source_order) {
    const copy_axis& axis = tiling.problem.axes[index];
    const std::int64_t extent = extents[index];
    const std::int64_t distance = std::abs(axis.source_stride);
    if (extent < axis.extent) spacing.add(distance * extent);
    // Elements of one run are staged as they lie, so each must stay aligned to its own size.
    run_is_open = run_is_open && distance <= side.run_bytes + longest_gap &&
                  (distance & (tiling.source_size - 1)) == 0;
    if (run_is_open) {
      ++side.run_axes;
      side.run_bytes += distance * (extent - 1);
      side.run_fill *= axis_fill(axis.extent, extent);
      if (axis.source_stride < 0) first_run -= distance * (extent - 1);
    } else if (extent > 1) {
      side.runs *= extent;
      spacing.add(distance);
    }
  }
  spacing.apply(side, first_run);
  side.slots_per_run = divide_up(side.run_bytes, VECTOR_BYTES);
  side.slots = side.runs * side.slots_per_run;
  return side;
}

tile_side measure_destination(const tiling_problem& tiling, const tile_extents& extents) {
  tile_side side{.run_bytes = tiling.destination_size};
  run_spacing spacing;
  bool run_is_open = true;
  for (std::size_t index = 0; index < extents.size(); ++index) {
    const copy_axis& axis = tiling.problem.axes[index];
    const std::int64_t extent = extents[index];
    if (extent < axis.extent) spacing.add(axis.destination_stride * extent);
    if (run_is_open && axis.destination_stride == side.run_bytes) {
      ++side.run_axes;
      side.run_bytes *= extent;
      side.run_fill *= axis_fill(axis.extent, extent);
      // At an edge only a prefix of a run may be left, so a cut axis is the run's last.
      run_is_open = extent == axis.extent;
    } else {
      run_is_open = false;
      side.runs *= extent;
      if (extent > 1) spacing.add(axis.destination_stride);
    }
  }
  spacing.apply(side, tiling.destination_address);
  // If it is unaligned, each run gains a leading slot, and each warp repeats one.
  const std::int64_t extra = side.is_unaligned() ? 1 : 0;
  side.slots_per_run = divide_up(side.run_bytes, VECTOR_BYTES) + extra;
  side.slots = divide_up(side.runs * side.slots_per_run, WARP_LANES - extra) * WARP_LANES;
  return side;
}

}  // namespace

double tile_side::bytes_touched(std::int64_t block) const {
  const std::int64_t grain = std::min(alignment, block);
  const std::int64_t end = (misalignment & (grain - 1)) + run_bytes;
  return static_cast<double>(((end + grain - 1) & -grain) + block - grain);
}

tiling_problem::tiling_problem(const copy_problem& whole, std::int64_t source_start,
                               std::int64_t destination_start)
    : problem{whole},
      source_size{whole.operation.source.size()},
      destination_size{whole.operation.destination.size()},
      source_address{source_start},
      destination_address{destination_start} {
  for (std::size_t index = 0; index < whole.axes.size(); ++index) {
    if (whole.axes[index].source_stride != 0) source_order.push_back(static_cast<int>(index));
  }
  std::ranges::stable_sort(source_order, {},
                           [&](int index) { return std::abs(whole.axes[index].source_stride); });
}

tile_geometry measure_tile(const tiling_problem& tiling, const tile_extents& extents) {
  tile_geometry geometry{measure_source(tiling, extents), measure_destination(tiling, extents)};
  for (std::size_t index = 0; index < extents.size(); ++index) {
    const std::int64_t whole = tiling.problem.axes[index].extent;
    const std::int64_t extent = extents[index];
    geometry.elements *= extent;
    if (extent != whole) geometry.tiles *= extent == 1 ? whole : divide_up(whole, extent);
    geometry.fill *= axis_fill(whole, extent);
  }
  return geometry;
}

}  // namespace restride::detail::gpu
