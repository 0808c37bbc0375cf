#include "plan/copy/gpu/tile_geometry.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <span>

#include "kernels/common/types.hpp"
#include "plan/common/simplify.hpp"
#include "plan/profile/gpu.hpp"

namespace restride::detail::gpu {
namespace {

using kernels::SECTOR_BYTES;
using kernels::VECTOR_BYTES;
using kernels::WARP_SIZE;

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
  std::int64_t bits_ = tuning::fetched_bytes;
};

// Whether the lanes of a gather would crowd a few banks, if the destination's innermost axis lay in
// a source run that has no padding within.
bool crowds_banks(const tiling_problem& tiling, const tile_extents& extents) {
  const std::int64_t lanes = VECTOR_BYTES / tiling.destination_size;
  const std::int64_t words_apart = tiling.problem.axes[0].source_stride * lanes / 4;
  const std::int64_t in_one_bank = std::gcd(words_apart, std::int64_t{WARP_SIZE}) *
                                   std::min<std::int64_t>(extents[0] / lanes, WARP_SIZE) /
                                   WARP_SIZE;
  return words_apart != 0 && in_one_bank * lanes > tuning::most_passes_per_byte *
                                                       (tiling.source_size * lanes + VECTOR_BYTES);
}

// Leaves the spacing of the tiles themselves to the caller.
tile_side measure_source(const tiling_problem& tiling, const tile_extents& extents,
                         run_spacing& spacing) {
  tile_side side{.run_bytes = tiling.source_size, .misalignment = tiling.source_address};
  bool run_is_open = true;
  bool is_padded = false;
  for (const int index : tiling.source_order) {
    const copy_axis& axis = tiling.problem.axes[index];
    const std::int64_t extent = extents[index];
    const std::int64_t distance = std::abs(axis.source_stride);
    // Elements of one run are staged as they lie, so each must stay aligned to its own size.
    run_is_open = run_is_open && distance <= side.run_bytes + longest_gap &&
                  (distance & (tiling.source_size - 1)) == 0 &&
                  (!is_padded || distance % line_bytes == 0);
    if (run_is_open) {
      ++side.run_axes;
      side.run_bytes += distance * (extent - 1);
      if (axis.source_stride < 0) side.misalignment -= distance * (extent - 1);
      is_padded |= index == 0 && side.run_bytes >= tuning::shortest_padded_run_bytes &&
                   crowds_banks(tiling, extents);
    } else if (extent > 1) {
      side.runs *= extent;
      spacing.add(distance);
    }
  }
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
  return side;
}

/// Whether a step along `axis` leads to another source run.
bool crosses_runs(const tiling_problem& tiling, const tile_side& source, int axis) {
  const auto in_run = std::span{tiling.source_order}.first(source.run_axes);
  return tiling.problem.axes[axis].source_stride != 0 &&
         std::ranges::find(in_run, axis) == in_run.end();
}

/// How many indices of an axis of the destination's runs the first sector of one takes.
std::int64_t extent_in_sector(const copy_axis& axis) {
  return std::min(axis.extent, divide_up(SECTOR_BYTES, axis.destination_stride));
}

void borrow_a_sector(const tiling_problem& tiling, const tile_extents& extents, int along,
                     tile_geometry& geometry) {
  std::int64_t row_runs = extents[along];
  std::int64_t borrowed = 1;
  int cut_axes = 0;
  for (int axis = 0; axis < std::ssize(extents); ++axis) {
    const copy_axis& whole = tiling.problem.axes[axis];
    if (axis > along && extents[axis] != 1 && extents[axis] != whole.extent) ++cut_axes;
    if (axis >= along || !crosses_runs(tiling, geometry.source, axis)) continue;
    row_runs *= whole.extent;
    borrowed *= extent_in_sector(whole);
  }
  // This axis takes one of the two kinds of edge.
  if (cut_axes > 1 || borrowed * tuning::least_runs_over_borrowed > row_runs) return;
  geometry.overlap_axis = along;
  geometry.borrowed_runs = borrowed;
  geometry.source.runs += geometry.source.runs / row_runs * borrowed;
  geometry.destination.run_bytes += SECTOR_BYTES;
}

void choose_overlap(const tiling_problem& tiling, const tile_extents& extents,
                    tile_geometry& geometry) {
  const int last = geometry.destination.run_axes - 1;
  if (!geometry.destination.is_unaligned() || last < 0) return;
  const copy_axis& axis = tiling.problem.axes[last];
  if (extents[last] == axis.extent) return;
  const std::int64_t overlap = divide_up(SECTOR_BYTES, axis.destination_stride);
  if (overlap == 1 && crosses_runs(tiling, geometry.source, last) &&
      geometry.destination.run_bytes >= tuning::shortest_borrowing_run_bytes) {
    borrow_a_sector(tiling, extents, last, geometry);
  } else if (extents[last] >= overlap * tuning::least_extent_over_overlap) {
    geometry.overlap_axis = last;
    geometry.overlap = overlap;
  }
}

std::int64_t packed_bytes(const tiling_problem& tiling, const tile_extents& extents,
                          const tile_geometry& geometry) {
  run_packer packer{geometry.run_room};
  for (int axis = 0; axis < std::ssize(extents); ++axis) {
    const bool borrows = geometry.borrows_along(axis);
    if ((extents[axis] > 1 || borrows) && crosses_runs(tiling, geometry.source, axis))
      packer.add(tiling.problem.axes[axis], extents[axis], borrows);
  }
  // A tile's own alignment moves them all on, by less than a vector.
  return round_up(packer.bytes(), VECTOR_BYTES) + VECTOR_BYTES;
}

void count_slots(const tiling_problem& tiling, const tile_extents& extents,
                 tile_geometry& geometry) {
  // If it is unaligned, each run gains a leading slot.
  tile_side& destination = geometry.destination;
  const std::int64_t extra = destination.is_unaligned() ? 1 : 0;
  destination.slots_per_run = divide_up(destination.run_bytes, VECTOR_BYTES) + extra;
  destination.slots = divide_up(destination.runs * destination.slots_per_run,
                                destination.storing_threads_per_warp()) *
                      WARP_SIZE;

  // Aligned runs load faster through registers, and can then be padded more finely. That changes
  // where converting many small elements keeps the threads busy.
  const bool is_busy = tiling.source_size <= 2 && !tiling.problem.operation.is_move();
  tile_side& source = geometry.source;
  const bool needs_padded_runs =
      !extents.empty() && !crosses_runs(tiling, source, 0) && crowds_banks(tiling, extents);
  geometry.loads_directly =
      tiling.may_load_directly && (source.is_unaligned() || is_busy) && !needs_padded_runs;
  geometry.run_room =
      source.run_bytes +
      (geometry.loads_directly && source.is_unaligned() ? VECTOR_BYTES - tiling.source_size : 0);
  source.slots_per_run = divide_up(geometry.run_room, VECTOR_BYTES);
  source.slots = source.runs * source.slots_per_run;
  geometry.staged_bytes = geometry.loads_directly ? packed_bytes(tiling, extents, geometry)
                                                  : source.slots * VECTOR_BYTES;
}

}  // namespace

double tile_side::excess(std::int64_t block) const {
  const std::int64_t grain = std::min(alignment, block);
  const std::int64_t end = (misalignment & (grain - 1)) + run_bytes;
  return static_cast<double>(((end + grain - 1) & -grain) + block - grain - run_bytes);
}

copy_problem suit_unit_to_source(copy_problem problem, const device_traits& traits,
                                 std::int64_t source_offset) {
  const std::int64_t unit =
      problem.alignment(&copy_axis::source_stride,
                        (source_offset + problem.source_shift) | problem.operation.source.size());
  const bool narrows = traits.loads_to_shared && problem.operation.is_move() &&
                       unit < problem.operation.source.size() &&
                       unit >= tuning::narrowest_split_unit && problem.axes.size() > 1;
  return narrows ? with_narrower_unit(problem, unit) : std::move(problem);
}

tiling_problem::tiling_problem(const copy_problem& whole, const device_traits& traits,
                               std::int64_t source_start, std::int64_t destination_start)
    : problem{whole},
      device{traits},
      source_size{whole.operation.source.size()},
      destination_size{whole.operation.destination.size()},
      source_address{source_start},
      destination_address{destination_start},
      may_load_directly{traits.loads_to_shared &&
                        whole.alignment(&copy_axis::source_stride, source_start | source_size) ==
                            source_size} {
  for (std::size_t index = 0; index < whole.axes.size(); ++index) {
    if (whole.axes[index].source_stride != 0) source_order.push_back(static_cast<int>(index));
  }
  std::ranges::stable_sort(source_order, {},
                           [&](int index) { return std::abs(whole.axes[index].source_stride); });
}

std::int64_t run_packer::add(const copy_axis& axis, std::int64_t extent, bool borrows) {
  const std::int64_t pitch = bytes_ + ((axis.source_stride - bytes_) & (VECTOR_BYTES - 1));
  bytes_ = pitch * extent + (borrows ? first_sector_bytes_ : 0);
  first_sector_bytes_ += pitch * (extent_in_sector(axis) - 1);
  return pitch;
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
  count_slots(tiling, extents, geometry);
  return geometry;
}

}  // namespace restride::detail::gpu
