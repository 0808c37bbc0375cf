#include "plan/copy/gpu/gpu_plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include <fmt/core.h>

#include "plan/copy/gpu/tile_tables.hpp"
#include "plan/copy/gpu/tuning.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

constexpr int plain_block_threads = 256;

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
i64 dense_source_bytes(const tiling_problem& tiling) {
  i64 bytes = tiling.source_size;
  for (const int index : tiling.source_order) {
    const copy_axis& axis = tiling.problem.axes[index];
    if (std::abs(axis.source_stride) >= bytes + SECTOR_BYTES) break;
    bytes += std::abs(axis.source_stride) * (axis.extent - 1);
  }
  return bytes;
}

const char* reason_for_plain_kernel(const copy_problem& problem) {
  const element_operation& operation = problem.operation;
  const i64 widest = std::max(operation.source.size(), operation.destination.size());
  if (problem.element_count() < tuning::smallest_tiled_array_bytes / widest) {
    return "the array is small, so the launch is the cost";
  }
  if (!has_tile_variant(operation)) return "no tile kernel does this conversion";
  if (destination_run_bytes(problem) < VECTOR_BYTES) {
    return "the destination has gaps within every vector";
  }
  return nullptr;
}

std::string describe_side(const char* name, const tile_side& side, bool is_direct) {
  const char* const unaligned =
      is_direct ? "unaligned, and staged at that alignment" : "unaligned, so vectors are shifted";
  return fmt::format("  {}: {} runs of {} bytes, {}\n", name, side.runs, side.run_bytes,
                     side.is_unaligned() ? unaligned : "aligned");
}

}  // namespace

gpu_plan::gpu_plan(copy_problem problem, const device_traits& traits, i64 source_offset,
                   i64 destination_offset, const std::optional<tile_choice>& choice)
    : problem_{std::move(problem)}, source_footprint_{problem_.source_footprint()} {
  const i64 source = source_offset + problem_.source_shift;
  const i64 destination = destination_offset + problem_.destination_shift;
  require_support(problem_.operation, traits);
  if (!problem_.channels.empty()) values = tabulated::values;
  plan_plain(traits, source, destination);
  if (!choice) return;
  const tiling_problem tiling{problem_, traits, source, destination};
  plan_tiles(tiling, traits, gpu::tabulate(tiling, *choice));
}

gpu_plan::gpu_plan(copy_problem problem, const device_traits& traits, i64 source_offset,
                   i64 destination_offset)
    : gpu_plan{suit_unit_to_source(std::move(problem), traits, source_offset), traits,
               source_offset, destination_offset, std::nullopt} {
  if (problem_.is_one_run()) {
    memcpy_bytes_ = problem_.element_count() * problem_.operation.source.size();
    kernels.clear();
  }
  why_plain_ = reason_for_plain_kernel(problem_);
  if (memcpy_bytes_ != 0 || why_plain_ != nullptr) return;

  why_this_tile_ = "the cheapest candidate";
  const tiling_problem tiling{problem_, traits, source_offset + problem_.source_shift,
                              destination_offset + problem_.destination_shift};
  plan_tiles(tiling, traits, choose_tile(tiling, traits));
}

void gpu_plan::plan_plain(const device_traits& traits, i64 source, i64 destination) {
  // A move in aligned narrow units beats one in unaligned wide ones, which goes byte by byte.
  const i64 unit = problem_.operation.source.size();
  const i64 aligned_unit =
      std::min(problem_.alignment(&copy_axis::source_stride, source | unit),
               problem_.alignment(&copy_axis::destination_stride, destination | unit));
  std::optional<copy_problem> narrowed;
  if (problem_.operation.is_move() && aligned_unit < unit) {
    narrowed = with_narrower_unit(problem_, aligned_unit);
  }
  const copy_problem& problem = narrowed ? *narrowed : problem_;

  kernel_launch& kernel = plain_.kernel;
  kernel.variant = plain_variant(problem.operation);
  kernel.threads = std::min(plain_block_threads, traits.max_block_threads);
  copy_args& args = kernel.args;
  args.element = encode(problem.operation);
  if (!problem.channels.empty()) args.element.affine = AFFINE_PER_SLOT;
  kernels = {kernel.variant.id()};
  args.elements = plain_.last_elements = 1;
  for (const copy_axis& axis : problem.axes) {
    const bool has_room = plain_.outer_axes.empty() && args.rank < MAX_WALK_AXES;
    const i64 taken = has_room ? std::min(axis.extent, traits.max_launch_items / args.elements) : 1;
    if (has_room) {
      copy_axis part = axis;
      part.extent = taken;
      args.axes[args.rank++] = encode(walk_step{part});
      plain_.last_elements = args.elements * static_cast<u32>((axis.extent - 1) % taken + 1);
      args.elements *= static_cast<u32>(taken);
    }
    if (taken < axis.extent) {
      plain_.outer_axes.push_back({divide_up(axis.extent, taken), axis.source_stride * taken,
                                   axis.destination_stride * taken, axis.channel_stride * taken});
    }
  }
}

void gpu_plan::plan_tiles(const tiling_problem& tiling, const device_traits& traits,
                          const std::optional<tabulated_tile>& tile) {
  why_plain_ = "no tile fits the device, or its runs are too far apart";
  if (!tile || !has_tile_variant(problem_.operation)) return;
  const auto& [choice, geometry, found, cost, crowding] = *tile;
  const std::vector<walk_step> walk = order_tiles(tiling, choice, geometry);
  why_plain_ = "the tiles are too many for one launch";
  if (walk.size() > MAX_WALK_AXES || geometry.tiles > traits.max_launch_items) return;

  const bool shifts_loads = geometry.source.is_unaligned() && !geometry.loads_directly;
  const bool scales_each_lane = !problem_.channels.empty() &&
                                std::ssize(found.channels) != geometry.destination.slots_per_run;
  kernel_launch kernel{tile_variant(problem_.operation, shifts_loads, scales_each_lane),
                       geometry.tiles, choice.threads, found.staging_bytes};
  copy_args& args = kernel.args;
  args.element = encode(problem_.operation);
  if (!problem_.channels.empty()) {
    args.element.affine = scales_each_lane ? AFFINE_PER_ELEMENT : AFFINE_PER_SLOT;
    args.element.last_channel = static_cast<u32>(problem_.channels.size() - 1);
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
  args.fetches_ahead = dense_source_bytes(tiling) >= tuning::dense_source_bytes ? 1 : 0;
  args.rotates = found.rotates ? 1 : 0;
  args.source_run_bytes = static_cast<u32>(geometry.source.run_bytes);
  args.padding_reciprocal = found.padding.window_reciprocal;
  args.edge_table = static_cast<u32>(append_table(tables, found.edges));
  args.cell_table = static_cast<u32>(append_table(tables, found.cells));
  args.channel_table = static_cast<u32>(append_table(tables, found.channels));
  args.row_channel_table = static_cast<u32>(append_table(tables, found.row_channels));
  if (geometry.destination.is_unaligned() && !traits.lanes_can_shuffle) {
    args.exchange_cell = static_cast<u32>(found.staging_bytes);
    kernel.shared_bytes += i64{choice.threads} * VECTOR_BYTES;
    kernel.variant.shifts_stores = true;
  }
  kernels = {kernel.variant.id()};
  tiled_ = tiled{choice,
                 geometry,
                 found.padding,
                 cost,
                 kernel,
                 tiling.source_address,
                 tiling.destination_address};
}

bool gpu_plan::tiled::suits(i64 source, i64 destination) const {
  const copy_args& args = kernel.args;
  const bool needs_aligned_elements = args.loads_directly != 0 && args.source_unaligned != 0;
  return (!needs_aligned_elements || source % args.element.source_size == 0) &&
         (args.destination_unaligned != 0 ||
          (destination - destination_offset) % VECTOR_BYTES == 0);
}

kernel_launch gpu_plan::kernel_at(i64 source_offset, i64 destination_offset,
                                  const copy_options& options) const {
  const i64 source = source_offset + problem_.source_shift;
  const i64 destination = destination_offset + problem_.destination_shift;
  const bool use_tiles = tiled_ && tiled_->suits(source, destination);

  kernel_launch kernel = use_tiles ? tiled_->kernel : plain_.kernel;
  copy_args& args = kernel.args;
  args.source_origin = source;
  args.destination_origin = destination;
  args.source_begin = source + source_footprint_.begin;
  args.source_end = source + source_footprint_.end;
  bind_uniform(args.element, coefficient_at(options, problem_.only_channel));

  if (!use_tiles) {
    const auto is_unaligned = [&](i64 copy_axis::* stride, i64 origin, u32 size) {
      return problem_.alignment(stride, origin | size) < size ? 1U : 0U;
    };
    args.source_unaligned =
        is_unaligned(&copy_axis::source_stride, source, args.element.source_size);
    args.destination_unaligned =
        is_unaligned(&copy_axis::destination_stride, destination, args.element.destination_size);
  } else if (args.source_unaligned == 0 && (source - tiled_->source_offset) % VECTOR_BYTES != 0) {
    args.source_unaligned = 1;
    args.loads_directly = 0;
    kernel.variant.shifts_loads = true;
  }
  return kernel;
}

void gpu_plan::bind(const bindings& run, launch_list& launches) const {
  const i64 source = run.operands[0].offset;
  const i64 destination = run.operands[1].offset;
  if (memcpy_bytes_ != 0) {
    launches.push_back({kernel_family::memcpy,
                        0,
                        0,
                        {0, 1},
                        memcpy_args{source + problem_.source_shift,
                                    destination + problem_.destination_shift, memcpy_bytes_}});
    return;
  }
  const kernel_launch kernel = kernel_at(source, destination, *run.options[0]);
  if (kernel.variant.family == kernel_family::plain)
    return bind_plain(kernel, plain_.outer_axes.size(), launches);
  launches.push_back({kernel.variant.id(),
                      kernel.blocks,
                      kernel.threads,
                      {0, 1, plan_tables, value_table},
                      kernel.args});
  launches.back().shared_bytes = kernel.shared_bytes;
  launches.back().may_start_early = true;
}

std::vector<std::byte> gpu_plan::tabulate(const bindings& run) const {
  std::vector<std::byte> table;
  append_channels(table, problem_, *run.options[0]);
  return table;
}

void gpu_plan::bind_plain(kernel_launch kernel, std::size_t outer_axes,
                          launch_list& launches) const {
  copy_args& args = kernel.args;
  if (outer_axes == 0) {
    launches.push_back({kernel.variant.id(),
                        divide_up(args.elements, kernel.threads),
                        kernel.threads,
                        {0, 1, value_table},
                        args});
    return;
  }
  const copy_axis& axis = plain_.outer_axes[outer_axes - 1];
  for (i64 index = 0; index < axis.extent; ++index) {
    if (index > 0) {
      args.source_origin += axis.source_stride;
      args.destination_origin += axis.destination_stride;
      args.channel_origin += static_cast<u32>(axis.channel_stride);
    }
    if (outer_axes == 1 && index == axis.extent - 1) args.elements = plain_.last_elements;
    bind_plain(kernel, outer_axes - 1, launches);
  }
}

std::string gpu_plan::describe() const {
  if (memcpy_bytes_ != 0) {
    return fmt::format("memcpy of {} bytes, because they are consecutive on both sides\n",
                       memcpy_bytes_);
  }
  if (!tiled_) {
    return fmt::format("{}, because {}\n", to_string(plain_.kernel.variant), why_plain_);
  }
  const tile_geometry& geometry = tiled_->geometry;
  std::string extents;
  for (const i64 extent : tiled_->choice.extents) {
    extents += fmt::format("{}{}", extents.empty() ? "" : " x ", extent);
  }
  return fmt::format(
      "{}, because the array is large enough for memory to be the limit\n"
      "  tile: {}, innermost first: {}, at an estimated {:.2f} of memcpy\n"
      "{}{}"
      "  launch: {} blocks of {} threads, {:.0f}% full\n"
      "  shared memory: {} bytes, padded so that a gather takes {:.1f} passes\n",
      to_string(tiled_->kernel.variant), extents, why_this_tile_, 1 / tiled_->cost,
      describe_side("source", geometry.source, geometry.loads_directly),
      describe_side("destination", geometry.destination, false), geometry.tiles,
      tiled_->choice.threads, 100 * geometry.fill, tiled_->kernel.shared_bytes,
      tiled_->padding.conflicts);
}

}  // namespace restride::detail::gpu
