// Sets the slot kernel up for a mapped copy.

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <numeric>

#include "plan/common/encoding.hpp"
#include "plan/mapped/gpu/mapped_form.hpp"
#include "plan/profile/bus.hpp"
#include "plan/profile/gpu.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

const mapped_source& largest_source(const mapped_form& form) {
  return *std::ranges::max_element(form.sources, {}, &mapped_source::joined_extent);
}

/// The axis along which the source's elements lie closest, if that is not the first.
int transposed_axis(const mapped_form& form) {
  if (form.sources.empty()) return 0;
  const std::vector<i64>& strides = largest_source(form).strides;
  int closest = 0;
  for (int axis = 1; axis < form.rank(); ++axis) {
    if (strides[axis] != 0 && !form.axes[axis].gathers() &&
        std::abs(strides[axis]) < std::abs(strides[closest]))
      closest = axis;
  }
  return closest;
}

/// The alignment of the rows' starts, up to `most`.
i64 row_alignment(const mapped_form& form, int row_rank, i64 most) {
  i64 bits = most | (form.destination.alignment + form.destination.shift);
  for (int axis = row_rank; axis < form.rank(); ++axis) bits |= form.axes[axis].destination_stride;
  return lowest_bit(bits);
}

/// The share of slots that lie in more than one run.
double straddling_share(const mapped_form& form, i64 lanes, bool are_rows_aligned) {
  const mapped_axis& first = form.axes[0];
  if (first.has_list() || !first.writes_in_order()) return 1;
  i64 ends = 1;
  i64 bits = first.extent | (are_rows_aligned ? 0 : 1);
  i64 margins = 0;
  if (first.source_rule == index_rule::joined) {
    ends = std::ssize(form.sources);
    for (const mapped_source& source : form.sources) bits |= source.joined_extent;
  } else if (has_margins(first.source_rule)) {
    ends = 1 + divide_up(first.extent, first.reach) / 2;
    bits |= first.before | first.reach;
    if (first.source_rule != index_rule::constant && first.source_rule != index_rule::wrap &&
        first.group % lanes != 0)
      margins = std::max<i64>(first.extent - first.reach, 0);
  }
  return std::min(real((bits % lanes == 0 ? 0 : ends * lanes) + margins) / real(first.extent), 1.0);
}

/// Where the last axis has a rule and runs are short, the quarters of another axis make stripes.
void split_for_stripes(mapped_form& form) {
  const i64 size = form.operation.destination.size();
  const std::size_t count = form.sources.size();
  const bool outgrows_arguments = source_table::fit_arguments(count, count * form.rank()) &&
                                  !source_table::fit_arguments(count, count * (form.rank() + 1));
  if (form.axes.back().is_plain() || form.rank() == MAPPED_AXES || outgrows_arguments ||
      form.axes[0].extent * size >= tuning::long_run_bytes)
    return;
  for (int axis = form.rank() - 2; axis > 0; --axis) {
    const mapped_axis& next = form.axes[axis];
    const i64 quarter = next.extent / slot_kernel_iterations;
    const i64 bytes = quarter * form.elements_inside(axis) * size;
    const auto reaches = [&](const mapped_source& source) {
      return std::abs(quarter * source.strides[axis]) <= std::numeric_limits<i32>::max();
    };
    if (next.is_plain() && !next.has_channels && next.extent % slot_kernel_iterations == 0 &&
        bytes % line_bytes == 0 && std::ranges::all_of(form.sources, reaches))
      return form.split_axis(axis, slot_kernel_iterations);
  }
}

/// Rows, and the tiles in which their slots are numbered.
struct tile_shape {
  int row_rank;
  i64 height = 1;
  i64 width = 1;
};

/// In a transposed source, the rows that lie side by side come to follow each other.
tile_shape arrange_rows(mapped_form& form, i64 threads) {
  const int closest = transposed_axis(form);
  const int inner = std::min(closest, form.dense_rank());
  if (inner == 0 ||
      form.elements_inside(inner) * form.operation.destination.size() < SECTOR_BYTES) {
    split_for_stripes(form);
    return {form.dense_rank()};
  }
  form.move_axis(closest, inner - 1);
  const i64 extent = form.axes[inner].extent;
  if (extent < tuning::shortest_narrow_tile)
    return {inner, extent, WARP_SIZE * slot_kernel_iterations};
  const i64 height = std::min({static_cast<i64>(std::bit_ceil<u64>(extent)),
                               tuning::transposed_slot_run_bytes / form.operation.source.size(),
                               divide_up(threads, tuning::narrow_tile_slots)});
  return {inner, height, tuning::narrow_tile_slots};
}

/// The indices of the last axis in each stripe, or 0 for no stripes. Stripes must start alike in a
/// slot, and had better do so in a line.
i64 stripe_width(const mapped_form& form, const tile_shape& tile, i64 lanes) {
  const mapped_axis& last = form.axes.back();
  // A slot that passes the end of the last stripe must also pass the end of a run.
  const bool ends_runs =
      lanes == 1 || (form.rank() > 1 && (!form.sources.empty() || tile.row_rank < form.rank()));
  if (!last.is_plain() || !ends_runs) return 0;
  const i64 rows = tile.row_rank == form.rank() - 1 ? tile.height : 1;
  const i64 least = divide_up(last.extent, slot_kernel_iterations);
  for (const i64 alignment : {i64{line_bytes}, i64{SECTOR_BYTES}, i64{VECTOR_BYTES}}) {
    const i64 width =
        round_up(least, std::lcm(alignment / std::gcd(alignment, last.destination_stride), rows));
    if (width < last.extent && (alignment == VECTOR_BYTES || 3 * width < last.extent)) return width;
  }
  return 0;
}

void step_across_stripes(const mapped_form& form, i64 width, slot_tiling& tiling) {
  const int last = form.rank() - 1;
  const i64 stripes = divide_up(form.axes[last].extent, width);
  const i64 elements = width * form.elements_inside(last);
  tiling.stripes = static_cast<u32>(stripes);
  tiling.last_stripe_elements = static_cast<i32>(form.element_count() - (stripes - 1) * elements);
  tiling.step_axis = last;
  tiling.steps = static_cast<u32>(width);
  tiling.number_step = static_cast<u32>(elements);
  tiling.destination_step = width * form.axes[last].destination_stride;
}

/// A subgroup takes a whole tile at a time, or else a stretch of one row.
void step_along_runs(const mapped_form& form, const tile_shape& tile, i64 lanes, i64 threads,
                     slot_tiling& tiling) {
  const i64 tile_slots = tile.width * tile.height;
  const bool takes_tiles =
      tile.height > 1 && std::has_single_bit<u64>(tile_slots) && tile_slots <= threads;
  // Within one entry of a list, a thread finds its place only once.
  const i64 entry_subgroup = lowest_bit(form.axes[0].extent) / (lanes * slot_kernel_iterations);
  const bool fits_entries =
      form.list_axis() == 1 && tile.height == 1 && entry_subgroup * VECTOR_BYTES >= line_bytes;
  const i64 subgroup =
      takes_tiles ? tile_slots
                  : std::min<i64>({WARP_SIZE, threads, fits_entries ? entry_subgroup : threads});
  const i64 steps = (takes_tiles ? tile.width : subgroup) * lanes;
  const bool follows =
      takes_tiles || tile.height == 1 || tile.width >= subgroup * slot_kernel_iterations;
  tiling.stripes = 1;
  tiling.last_stripe_elements = static_cast<i32>(form.element_count());
  tiling.slot_step = static_cast<u32>(subgroup);
  tiling.subgroup_mask = static_cast<u32>(-subgroup);
  tiling.steps = tiling.number_step = static_cast<u32>(steps);
  tiling.destination_step = steps * form.operation.destination.size();
  tiling.covering_run =
      follows ? static_cast<u32>((slot_kernel_iterations - 1) * steps + lanes) : ~0U;
}

}  // namespace

mapped_design design_slots(mapped_form form, const device_traits& traits) {
  const element_operation& operation = form.operation;
  const i64 from = operation.source.size();
  const i64 to = operation.destination.size();
  const i64 shared_bytes_of_thread = (2 * slot_kernel_iterations + 1) * VECTOR_BYTES;
  const i64 wanted_threads = form.is_across_bus
                                 ? std::min<i64>(most_slot_kernel_threads,
                                                 traits.most_shared_bytes / shared_bytes_of_thread)
                                 : slot_kernel_threads;
  const auto threads = static_cast<int>(
      std::bit_floor<u64>(std::min<i64>(wanted_threads, traits.max_block_threads)));
  tile_shape tile = arrange_rows(form, threads);
  i64 row_elements = form.elements_inside(tile.row_rank);
  const i64 most_lanes = VECTOR_BYTES / std::max(from, to);
  const bool is_vector = has_vector_variants(operation) && !form.source_unaligned &&
                         !form.destination_unaligned && row_elements >= most_lanes;
  const i64 lanes = is_vector ? most_lanes : 1;
  const int conversion = operation.is_move() ? CONVERSION_NONE
                         : is_vector         ? CONVERSION_NARROW
                                             : CONVERSION_WIDE;

  const i64 stripe = stripe_width(form, tile, lanes);
  const i64 numbered =
      stripe != 0 ? stripe * form.elements_inside(form.rank() - 1) : form.element_count();
  row_elements = std::min(row_elements, numbered);
  const i64 rows = numbered / row_elements;
  const i64 alignment = lanes == 1 ? to : row_alignment(form, tile.row_rank, lanes * to);
  const i64 slots_per_row = divide_up(row_elements + lanes - alignment / to, lanes);
  while (tile.width > 1 && round_up(slots_per_row, tile.width) * 7 > slots_per_row * 8)
    tile.width /= 2;
  if (rows == 1) tile.height = 1;
  const i64 across = divide_up(slots_per_row, tile.width);
  const i64 slots = across * tile.width * round_up(rows, tile.height);
  const i64 slots_per_block = i64{threads} * (stripe != 0 ? 1 : slot_kernel_iterations);

  mapped_args args = form.encode(tile.row_rank);
  args.row_elements = static_cast<u32>(row_elements);
  slot_tiling& tiling = args.slots;
  tiling.by_height = divisor_of(tile.height);
  tiling.by_tiles_across = divisor_of(across);
  tiling.height = static_cast<u32>(tile.height);
  tiling.tiles_across = static_cast<u32>(across);
  tiling.width_shift = std::countr_zero<u64>(tile.width);
  tiling.rows = static_cast<u32>(rows);
  const bool is_aligned = alignment == lanes * to;
  const bool has_whole_slots =
      is_aligned && stripe == 0 && form.axes[0].is_plain() && form.axes[0].extent % lanes == 0;
  tiling.count_vector =
      lanes == 1 || has_whole_slots
          ? 0
          : static_cast<u32>(i64{threads} * slot_kernel_iterations + slots_per_block);
  stripe != 0 ? step_across_stripes(form, stripe, tiling)
              : step_along_runs(form, tile, lanes, threads, tiling);
  tiling.blocks = static_cast<u32>(divide_up(slots, slots_per_block));
  const bool keeps_channel =
      is_aligned && (form.channel_spacing | form.axes[0].extent) % lanes == 0;
  args.channels.vary_by_lane = form.channel_axis() == 0 && !keeps_channel ? 1 : 0;

  const double mapping = tuning::axis_instructions * (form.rank() + 1) / tiling.stripes;
  const double straddling = lanes == 1 ? 0 : straddling_share(form, lanes, is_aligned);
  source_table sources = form.tabulate_sources(0);
  sources.wants_table = form.is_across_bus;
  return {{kernel_family::slots, conversion, is_vector ? from : 8, is_vector ? to : 8, lanes},
          std::min<i64>(divide_up(slots, slots_per_block),
                        form.is_across_bus ? bus_tuning::pinned_blocks : INT64_MAX),
          threads,
          i64{tiling.count_vector + 1} * VECTOR_BYTES,
          (tuning::slot_instructions + mapping) / real(lanes) +
              straddling * (tuning::straddling_instructions + mapping),
          args,
          std::move(sources),
          slots};
}

}  // namespace restride::detail::gpu
