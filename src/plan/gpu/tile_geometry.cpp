#include "plan/gpu/tile_geometry.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "kernels/types.hpp"
#include "plan/gpu/tuning.hpp"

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

  void apply(tile_side& side) const {
    side.alignment = bits_ & -bits_;
    side.misalignment &= side.alignment - 1;
  }

 private:
  std::int64_t bits_ = line_bytes;
};

// Leaves the spacing of the tiles themselves to the caller.
tile_side measure_source(const tiling_problem& tiling, const tile_extents& extents,
                         run_spacing& spacing) {
  tile_side side{.run_bytes = tiling.source_size, .misalignment = tiling.source_address};
  bool run_is_open = true;
  for (const int index : tiling.source_order) {
    const copy_axis& axis = tiling.problem.axes[index];
    const std::int64_t extent = extents[index];
    const std::int64_t distance = std::abs(axis.source_stride);
    // Elements of one run are staged as they lie, so each must stay aligned to its own size.
    run_is_open = run_is_open && distance <= side.run_bytes + longest_gap &&
                  (distance & (tiling.source_size - 1)) == 0;
    if (run_is_open) {
      ++side.run_axes;
      side.run_bytes += distance * (extent - 1);
      if (axis.source_stride < 0) side.misalignment -= distance * (extent - 1);
    } else if (extent > 1) {
      side.runs *= extent;
      spacing.add(distance);
    }
  }
  side.slots_per_run = divide_up(side.run_bytes, VECTOR_BYTES);
  side.slots = side.runs * side.slots_per_run;
  return side;
}

tile_side measure_destination(const tiling_problem& tiling, const tile_extents& extents) {
  tile_side side{.run_bytes = tiling.destination_size, .misalignment = tiling.destination_address};
  run_spacing spacing;
  bool run_is_open = true;
  for (std::size_t index = 0; index < extents.size(); ++index) {
    const copy_axis& axis = tiling.problem.axes[index];
    const std::int64_t extent = extents[index];
    if (extent < axis.extent) spacing.add(axis.destination_stride * extent);
    if (run_is_open && axis.destination_stride == side.run_bytes) {
      ++side.run_axes;
      side.run_bytes *= extent;
      // At an edge only a prefix of a run may be left, so a cut axis is the run's last.
      run_is_open = extent == axis.extent;
    } else {
      run_is_open = false;
      side.runs *= extent;
      if (extent > 1) spacing.add(axis.destination_stride);
    }
  }
  spacing.apply(side);
  // If it is unaligned, each run gains a leading slot, and each warp repeats one.
  const std::int64_t extra = side.is_unaligned() ? 1 : 0;
  side.slots_per_run = divide_up(side.run_bytes, VECTOR_BYTES) + extra;
  side.slots = divide_up(side.runs * side.slots_per_run, WARP_LANES - extra) * WARP_LANES;
  return side;
}

void choose_overlap(const tiling_problem& tiling, const tile_extents& extents,
                    tile_geometry& geometry) {
  const int last = geometry.destination.run_axes - 1;
  if (!geometry.destination.is_unaligned() || last < 0) return;
  const copy_axis& axis = tiling.problem.axes[last];
  const std::int64_t overlap = divide_up(kernels::SECTOR_BYTES, axis.destination_stride);
  if (extents[last] == axis.extent || extents[last] < overlap * tuning::least_extent_over_overlap)
    return;
  geometry.overlap_axis = last;
  geometry.overlap = overlap;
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

axis_cut tile_geometry::cut(const copy_problem& problem, const tile_extents& extents,
                            int axis) const {
  const std::int64_t whole = problem.axes[axis].extent;
  const std::int64_t extent = extents[axis];
  if (extent == whole) return {whole, 1, whole};
  if (extent == 1) return {1, whole, 1};
  const std::int64_t step = extent - (axis == overlap_axis ? overlap : 0);
  const std::int64_t count = 1 + divide_up(whole - extent, step);
  return {step, count, whole - (count - 1) * step,
          static_cast<double>(whole) / static_cast<double>(count * extent)};
}

tile_geometry measure_tile(const tiling_problem& tiling, const tile_extents& extents) {
  run_spacing source_spacing;
  tile_geometry geometry{measure_source(tiling, extents, source_spacing),
                         measure_destination(tiling, extents)};
  choose_overlap(tiling, extents, geometry);
  const auto source_run = std::span{tiling.source_order}.first(geometry.source.run_axes);
  for (int axis = 0; axis < std::ssize(extents); ++axis) {
    const axis_cut cut = geometry.cut(tiling.problem, extents, axis);
    geometry.elements *= extents[axis];
    if (cut.tiles == 1) continue;
    geometry.tiles *= cut.tiles;
    geometry.fill *= cut.fill;
    source_spacing.add(tiling.problem.axes[axis].source_stride * cut.step);
    if (std::ranges::find(source_run, axis) != source_run.end())
      geometry.source.run_fill *= cut.fill;
    if (axis < geometry.destination.run_axes) geometry.destination.run_fill *= cut.fill;
  }
  source_spacing.apply(geometry.source);
  return geometry;
}

}  // namespace restride::detail::gpu
