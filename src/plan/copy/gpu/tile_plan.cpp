#include "plan/copy/gpu/tile_plan.hpp"

#include <cstdlib>

#include <fmt/core.h>

#include "plan/copy/gpu/tile_tables.hpp"
#include "plan/profile/gpu.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

side_args encode_side(const tile_side& side, i64 count, u64 table) {
  return {static_cast<u32>(table), static_cast<u32>(count), static_cast<u32>(side.slots_per_run),
          reciprocal_of(side.slots_per_run)};
}

// The bytes of the destination that follow each other with no gap.
i64 destination_run_bytes(const copy_problem& problem) {
  i64 bytes = problem.operation.destination.size();
  for (const copy_axis& axis : problem.axes) {
    if (axis.destination_stride != bytes) break;
    bytes *= axis.extent;
  }
  return bytes;
}

// The bytes of the source that follow each other with no gap of a sector.
i64 dense_run_of_source(const tiling_problem& tiling) {
  i64 bytes = tiling.source_size;
  for (const int index : tiling.source_order) {
    const copy_axis& axis = tiling.problem.axes[index];
    if (std::abs(axis.source_stride) >= bytes + SECTOR_BYTES) break;
    bytes += std::abs(axis.source_stride) * (axis.extent - 1);
  }
  return bytes;
}

std::string describe_side(const char* name, const tile_side& side, bool is_direct) {
  const char* const unaligned =
      is_direct ? "unaligned, and staged at that alignment" : "unaligned, so vectors are shifted";
  return fmt::format("  {}: {} runs of {} bytes, {}\n", name, side.runs, side.run_bytes,
                     side.is_unaligned() ? unaligned : "aligned");
}

}  // namespace

bool suits_tile_kernel(const copy_problem& problem) {
  return has_tile_variant(problem.operation) && destination_run_bytes(problem) >= VECTOR_BYTES;
}

tile_plan::tile_plan(const tiling_problem& tiling, const tabulated_tile& tile,
                     const tile_launch& planned)
    : choice_{tile.choice},
      geometry_{tile.geometry},
      conflicts_{tile.tables.padding.conflicts},
      cost_{tile.cost},
      planned_{planned},
      source_footprint_{tiling.problem.source_footprint()},
      source_{tiling.source_address},
      destination_{tiling.destination_address} {}

std::optional<tile_plan> tile_plan::of(const tiling_problem& tiling, const tabulated_tile& tile,
                                       std::vector<std::byte>& tables) {
  const copy_problem& problem = tiling.problem;
  const auto& [choice, geometry, found, cost, crowding] = tile;
  const std::vector<walk_step> walk = order_tiles(tiling, choice, geometry);
  if (!has_tile_variant(problem.operation) || walk.size() > MAX_WALK_AXES ||
      geometry.tiles > tiling.device.max_launch_items) {
    return std::nullopt;
  }

  const bool shifts_loads = geometry.source.is_unaligned() && !geometry.loads_directly;
  const bool scales_each_lane =
      !problem.channels.empty() && std::ssize(found.channels) != geometry.destination.slots_per_run;
  tile_launch kernel{tile_variant(problem.operation, shifts_loads, scales_each_lane),
                     geometry.tiles, choice.threads, found.staging_bytes};
  copy_args& args = kernel.args;
  args.element = encode(problem.operation);
  if (!problem.channels.empty()) {
    args.element.affine = scales_each_lane ? AFFINE_PER_ELEMENT : AFFINE_PER_SLOT;
    args.element.last_channel = static_cast<u32>(problem.channels.size() - 1);
  }
  for (const walk_step& step : walk) args.axes[args.rank++] = encode(step);
  args.source_unaligned = geometry.source.is_unaligned() ? 1 : 0;
  args.destination_unaligned = geometry.destination.is_unaligned() ? 1 : 0;
  args.source =
      encode_side(geometry.source, geometry.source.slots, append_table(tables, found.source_runs));
  args.destination = encode_side(geometry.destination, geometry.destination.runs,
                                 append_table(tables, found.destination_runs));
  args.loads_directly = geometry.loads_directly ? 1 : 0;
  args.run_origin = static_cast<i32>(found.run_origin);
  args.fetches_ahead = dense_run_of_source(tiling) >= tuning::dense_source_bytes ? 1 : 0;
  args.swizzles = found.swizzles ? 1 : 0;
  args.source_run_bytes = static_cast<u32>(geometry.source.run_bytes);
  args.padding_reciprocal = found.padding.window_reciprocal;
  args.edge_table = static_cast<u32>(append_table(tables, found.edges));
  args.column_offset_table = static_cast<u32>(append_table(tables, found.smem_offsets));
  args.channel_table = static_cast<u32>(append_table(tables, found.channels));
  args.row_channel_table = static_cast<u32>(append_table(tables, found.row_channels));
  return tile_plan{tiling, tile, kernel};
}

bool tile_plan::suits(i64 source, i64 destination) const {
  const copy_args& args = planned_.args;
  const bool needs_aligned_elements = args.loads_directly != 0 && args.source_unaligned != 0;
  return (!needs_aligned_elements || source % args.element.source_size == 0) &&
         (args.destination_unaligned != 0 || (destination - destination_) % VECTOR_BYTES == 0);
}

tile_launch tile_plan::at(i64 source, i64 destination, const coefficient& uniform) const {
  tile_launch kernel = planned_;
  copy_args& args = kernel.args;
  args.source_origin = source;
  args.destination_origin = destination;
  args.source_begin = source + source_footprint_.begin;
  args.source_end = source + source_footprint_.end;
  bind_uniform(args.element, uniform);
  if (args.source_unaligned == 0 && (source - source_) % VECTOR_BYTES != 0) {
    args.source_unaligned = 1;
    args.loads_directly = 0;
    kernel.variant.shifts_loads = true;
  }
  return kernel;
}

std::string tile_plan::describe(const char* why) const {
  std::string extents;
  for (const i64 extent : choice_.extents) {
    extents += fmt::format("{}{}", extents.empty() ? "" : " x ", extent);
  }
  return fmt::format(
      "{}, because the array is large enough for memory to be the limit\n"
      "  tile: {}, innermost first: {}, at an estimated {:.2f} of memcpy\n"
      "{}{}"
      "  launch: {} blocks of {} threads, {:.0f}% full\n"
      "  shared memory: {} bytes, padded so that a gather takes {:.1f} passes\n",
      to_string(planned_.variant), extents, why, 1 / cost_,
      describe_side("source", geometry_.source, geometry_.loads_directly),
      describe_side("destination", geometry_.destination, false), geometry_.tiles, choice_.threads,
      100 * geometry_.fill, planned_.shared_bytes, conflicts_);
}

}  // namespace restride::detail::gpu
