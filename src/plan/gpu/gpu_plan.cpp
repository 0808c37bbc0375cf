#include "plan/gpu/gpu_plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include <fmt/core.h>

#include "plan/gpu/tile_tables.hpp"
#include "plan/gpu/tuning.hpp"
#include "plan/gpu/walk.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

constexpr int plain_block_threads = 256;

// Returns the table's offset in `tables`.
template <class T>
u32 append_table(std::vector<std::byte>& tables, const std::vector<T>& table) {
  const auto offset = static_cast<u32>(round_up(static_cast<i64>(tables.size()), 128));
  const auto* bytes = reinterpret_cast<const std::byte*>(table.data());
  tables.resize(offset);
  tables.insert(tables.end(), bytes, bytes + table.size() * sizeof(T));
  return offset;
}

side_args encode_side(const tile_side& side, i64 count, u32 table) {
  return {table, static_cast<u32>(count), static_cast<u32>(side.slots_per_run),
          reciprocal_of(side.slots_per_run)};
}

i64 consecutive_bytes(const copy_problem& problem) {
  const i64 unit = problem.operation.source.size();
  if (!problem.operation.is_move() || problem.axes.size() > 1) return 0;
  if (problem.axes.empty()) return unit;
  const copy_axis& axis = problem.axes.front();
  return axis.source_stride == unit && axis.destination_stride == unit ? axis.extent * unit : 0;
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
  plan_coefficients();
  plan_plain(traits, source, destination);
  if (!choice) return;
  const tiling_problem tiling{problem_, traits, source, destination};
  plan_tiles(tiling, traits, tabulate(tiling, *choice));
}

gpu_plan::gpu_plan(copy_problem problem, const device_traits& traits, i64 source_offset,
                   i64 destination_offset)
    : gpu_plan{suit_unit_to_source(std::move(problem), traits, source_offset), traits,
               source_offset, destination_offset, std::nullopt} {
  memcpy_bytes_ = consecutive_bytes(problem_);
  why_plain_ = reason_for_plain_kernel(problem_);
  if (memcpy_bytes_ != 0 || why_plain_ != nullptr) return;

  why_this_tile_ = "the cheapest candidate";
  const tiling_problem tiling{problem_, traits, source_offset + problem_.source_shift,
                              destination_offset + problem_.destination_shift};
  plan_tiles(tiling, traits, choose_tile(tiling, traits));
}

void gpu_plan::plan_coefficients() {
  const element_operation& operation = problem_.operation;
  const std::size_t size = operation.affine_in_float64 ? sizeof(double) : sizeof(float);
  tables_.resize(problem_.channels.size() * 2 * size);
  std::byte* out = tables_.data();
  for (const coefficient& channel : problem_.channels) {
    for (const double value : {channel.scale, channel.bias}) {
      const u64 bits = working_bits(operation, value);
      std::memcpy(out, &bits, size);
      out += size;
    }
  }
}

void gpu_plan::plan_plain(const device_traits& traits, i64 source, i64 destination) {
  for (const copy_axis& axis : problem_.axes) {
    plain_.source_strides |= axis.source_stride;
    plain_.destination_strides |= axis.destination_stride;
  }
  // A move in aligned narrow units beats one in unaligned wide ones, which goes byte by byte.
  const i64 unit = problem_.operation.source.size();
  const i64 low_bits =
      plain_.source_strides | plain_.destination_strides | source | destination | unit;
  const i64 aligned_unit = low_bits & -low_bits;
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
  const auto& [choice, geometry, tables, cost] = *tile;
  const std::vector<walk_step> walk = order_tiles(tiling, choice);
  why_plain_ = "the tiles are too many for one launch";
  if (walk.size() > MAX_WALK_AXES || geometry.tiles > traits.max_launch_items) return;

  const bool shifts_loads = geometry.source.is_unaligned() && !geometry.loads_directly;
  const bool scales_each_lane = !problem_.channels.empty() &&
                                std::ssize(tables.channels) != geometry.destination.slots_per_run;
  kernel_launch kernel{tile_variant(problem_.operation, shifts_loads, scales_each_lane),
                       geometry.tiles, choice.threads, tables.staging_bytes};
  copy_args& args = kernel.args;
  args.element = encode(problem_.operation);
  if (!problem_.channels.empty()) {
    args.element.affine = scales_each_lane ? AFFINE_PER_ELEMENT : AFFINE_PER_SLOT;
    args.element.last_channel = static_cast<u32>(problem_.channels.size() - 1);
  }
  for (const walk_step& step : walk) args.axes[args.rank++] = encode(step);
  args.source_unaligned = geometry.source.is_unaligned() ? 1 : 0;
  args.destination_unaligned = geometry.destination.is_unaligned() ? 1 : 0;
  args.source = encode_side(geometry.source, geometry.source.slots,
                            append_table(tables_, tables.source_runs));
  args.destination = encode_side(geometry.destination, geometry.destination.runs,
                                 append_table(tables_, tables.destination_runs));
  args.loads_directly = geometry.loads_directly ? 1 : 0;
  args.run_origin = static_cast<i32>(tables.run_origin);
  args.fetches_ahead = dense_source_bytes(tiling) >= tuning::dense_source_bytes ? 1 : 0;
  args.rotates = tables.rotates ? 1 : 0;
  args.source_run_bytes = static_cast<u32>(geometry.source.run_bytes);
  args.padding_reciprocal = tables.padding.window_reciprocal;
  args.edge_table = append_table(tables_, tables.edges);
  args.cell_table = append_table(tables_, tables.cells);
  args.channel_table = append_table(tables_, tables.channels);
  args.row_channel_table = append_table(tables_, tables.row_channels);
  if (geometry.destination.is_unaligned() && !traits.lanes_can_shuffle) {
    args.exchange_cell = static_cast<u32>(tables.staging_bytes);
    kernel.shared_bytes += i64{choice.threads} * VECTOR_BYTES;
  }
  tiled_ = tiled{choice,
                 geometry,
                 tables.padding,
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

void gpu_plan::run(launcher& device, i64 source_offset, i64 destination_offset,
                   const coefficient& uniform) const {
  const i64 source = source_offset + problem_.source_shift;
  const i64 destination = destination_offset + problem_.destination_shift;
  const bool use_tiles = tiled_ && tiled_->suits(source, destination);

  kernel_launch kernel = use_tiles ? tiled_->kernel : plain_.kernel;
  copy_args& args = kernel.args;
  args.source_origin = source;
  args.destination_origin = destination;
  args.source_begin = source + source_footprint_.begin;
  args.source_end = source + source_footprint_.end;
  args.element.scale = working_bits(problem_.operation, uniform.scale);
  args.element.bias = working_bits(problem_.operation, uniform.bias);

  if (use_tiles) {
    if (args.source_unaligned == 0 && (source - tiled_->source_offset) % VECTOR_BYTES != 0) {
      args.source_unaligned = 1;
      args.loads_directly = 0;
      kernel.variant.shifts_loads = true;
    }
    device.launch(kernel);
    return;
  }
  const auto is_unaligned = [](i64 bits, u32 size) { return (bits & (size - 1)) != 0 ? 1U : 0U; };
  args.source_unaligned = is_unaligned(source | plain_.source_strides, args.element.source_size);
  args.destination_unaligned =
      is_unaligned(destination | plain_.destination_strides, args.element.destination_size);
  run_plain(device, kernel, plain_.outer_axes.size());
}

void gpu_plan::run_plain(launcher& device, kernel_launch kernel, std::size_t outer_axes) const {
  copy_args& args = kernel.args;
  if (outer_axes == 0) {
    kernel.blocks = divide_up(args.elements, kernel.threads);
    device.launch(kernel);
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
    run_plain(device, kernel, outer_axes - 1);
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
