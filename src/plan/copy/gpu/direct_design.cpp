#include "plan/copy/gpu/direct_design.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "plan/copy/gpu/variant.hpp"
#include "plan/profile/gpu.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

/// The destination as rows of slots, for some number of lanes.
struct slot_rows {
  slot_rows(const tableless_copy& copy, int lanes) {
    const std::span axes{copy.axes};
    const std::size_t inner =
        std::min<std::size_t>(lanes == 1 ? axes.size() : copy.dense_axes, GROUP_AXES);
    along = axes.first(inner);
    rows = axes.subspan(inner);
    for (const copy_axis& axis : along) row_elements *= axis.extent;
    first_extent = along.empty() ? 1 : along[0].extent;

    const i64 slot_bytes = lanes * copy.destination_size;
    i64 starts = copy.destination | slot_bytes;
    for (const copy_axis& axis : rows) starts |= axis.destination_stride;
    lead = lanes == 1 ? 0 : (slot_bytes - lowest_bit(starts)) / copy.destination_size;
    slots_per_row = divide_up(lead + row_elements, lanes);
    slots = copy.elements / row_elements * slots_per_row;
    keeps_to_first_axis = along.size() <= 1 || (lead == 0 && first_extent % lanes == 0);

    if (lanes == 1 || along.empty() || copy.operation.is_move()) return;
    i64 sources = copy.source;
    for (const copy_axis& axis : axes.subspan(1)) sources |= axis.source_stride;
    loads_whole = keeps_to_first_axis && lead == 0 && axes[0].source_stride == copy.source_size &&
                  sources % (lanes * copy.source_size) == 0;
  }

  std::span<const copy_axis> along;
  std::span<const copy_axis> rows;
  i64 row_elements = 1;
  i64 first_extent;
  i64 lead;  ///< The most lanes that lie before a row.
  i64 slots_per_row;
  i64 slots;
  bool keeps_to_first_axis;  ///< Whether no slot spans two indices of the second axis.
  bool loads_whole = false;
};

// These mirror kernels/copy/direct_copy.h.
double slot_instructions(const tableless_copy& copy, const slot_rows& shape, int lanes) {
  const double divisions = std::max(real(std::ssize(shape.along)) - 1, 0.0);
  double count = 14 + (shape.rows.empty() ? 0 : 8 * real(std::ssize(shape.rows)));
  if (lanes == 1 || shape.loads_whole) {
    count += 8 * divisions;
  } else if (lanes > 2 && shape.first_extent >= lanes) {
    count += 16 + 10 * divisions + 6 * lanes;
  } else {
    count += 10 + 4 * divisions + (6 + 3 * divisions) * lanes;
  }
  if (lanes > 1 && (shape.lead != 0 || shape.row_elements % lanes != 0)) {
    // A warp with a slot at the end of a row takes both ways.
    count +=
        std::min(real(WARP_SIZE) / real(shape.slots_per_row), 1.0) * (7 + 3 * divisions) * lanes;
  }
  if (copy.operation.is_move()) return count;
  return count + (lanes == 1 ? 60 : 16 + 3 * lanes) + (copy.channels == 0 ? 0 : 5 * lanes);
}

void visit_blocks(const tableless_copy& copy, const device_traits& traits, int lanes,
                  const std::function<void(const direct_design&, const kernel_work&)>& visit) {
  const slot_rows shape{copy, lanes};
  if (shape.rows.size() > GROUP_AXES || (lanes > 1 && shape.row_elements < lanes)) return;

  const double elements = real(copy.elements);
  const double per_slot = elements / real(shape.slots);
  const double per_warp = std::min(per_slot * real(WARP_SIZE), elements);
  const double warps = elements / per_warp;
  const box_extents of_warp = copy.neighbours(per_warp);
  const double lines = copy.source_pieces(of_warp, line_bytes);
  const double cached = std::min(tuning::reused_cache_share * real(traits.cache_bytes) /
                                     real(copy.source_size + copy.destination_size),
                                 elements);

  kernel_work work;
  if (copy.source_size < 4 && lanes > 2) work.registers = copy.operation.is_move() ? 40 : 56;
  work.passes = warps * (copy.destination_pieces(of_warp, line_bytes) +
                         (shape.loads_whole ? 1 : lanes) * std::min<double>(lines, WARP_SIZE));
  work.bytes_fetched = elements / cached *
                       copy.source_pieces(copy.neighbours(cached), tuning::burst_bytes) *
                       tuning::burst_bytes;
  work.sectors_split = 2 * (warps * copy.destination_pieces(of_warp, SECTOR_BYTES) -
                            elements * real(copy.destination_size) / real(SECTOR_BYTES));
  const double instructions = warps * slot_instructions(copy, shape, lanes);

  const int most_iterations = direct_variant(copy.operation, lanes).iterations();
  for (int iterations = 1; iterations <= most_iterations; iterations *= 2) {
    for (const int wanted : tuning::tableless_threads) {
      work.threads = std::min(wanted, traits.max_block_threads);
      work.blocks = divide_up(shape.slots, i64{iterations} * work.threads);
      work.instructions = instructions + warps / iterations * (16 + 4 * most_iterations);
      const double blocks = real(work.blocks);
      const box_extents of_block = copy.neighbours(elements / blocks);
      work.lines_read = blocks * copy.source_pieces(of_block, line_bytes);
      work.source_runs = blocks * copy.source_pieces(of_block, tuning::page_bytes);
      visit({lanes, iterations, work.threads}, work);
    }
  }
}

}  // namespace

void for_each_direct_design(
    const tableless_copy& copy, const device_traits& traits,
    const std::function<void(const direct_design&, const kernel_work&)>& visit) {
  for (const int lanes : direct_lanes(copy.operation)) {
    if (lanes == 1 || (lanes > 1 && copy.has_aligned_elements()))
      visit_blocks(copy, traits, lanes, visit);
  }
}

launch direct_design::encode(const tableless_copy& copy) const {
  const slot_rows shape{copy, lanes};
  const auto has_channels = [](const copy_axis& axis) { return axis.channel_stride != 0; };
  const bool scales_each_lane =
      lanes > 1 && (shape.keeps_to_first_axis ? has_channels(shape.along[0])
                                              : std::ranges::any_of(shape.along, has_channels));
  const direct_args args{
      .common = encode_common(copy, scales_each_lane ? AFFINE_PER_ELEMENT : AFFINE_PER_SLOT),
      .slots = static_cast<u32>(shape.slots),
      .slots_per_block = static_cast<u32>(iterations * threads),
      .by_slots_per_row = divisor_of(shape.slots_per_row),
      .slots_per_row = static_cast<u32>(shape.slots_per_row),
      .row_elements = static_cast<u32>(shape.row_elements),
      .first_extent = static_cast<u32>(shape.first_extent),
      .loads_whole = shape.loads_whole ? 1U : 0U,
      .source_unaligned = copy.source_alignment < copy.source_size ? 1U : 0U,
      .destination_unaligned = copy.destination_alignment < copy.destination_size ? 1U : 0U,
      .along = encode_group(shape.along),
      .rows = encode_group(shape.rows)};
  return {direct_variant(copy.operation, lanes).id(),
          divide_up(shape.slots, args.slots_per_block),
          threads,
          {0, 1, scale_table},
          args};
}

std::string direct_design::describe(const tableless_copy& copy) const {
  return fmt::format("{}\n  each thread: {} slots of {} elements\n",
                     to_string(direct_variant(copy.operation, lanes)), iterations, lanes);
}

}  // namespace restride::detail::gpu
