#include "plan/copy/gpu/transposing_design.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "plan/copy/gpu/variant.hpp"
#include "plan/profile/gpu.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {

using namespace kernels;

transposing_tile::transposing_tile(const tableless_copy& copy, const matrix_form& form,
                                   const transposing_design& design) {
  const i64 lanes = VECTOR_BYTES / copy.destination_size;
  const i64 row_count = form.rows.count;
  const i64 column_bytes = row_count * copy.destination_size;
  tiles_across = divide_up(form.columns.count, design.width);
  const i64 step = tiles_across == 1 ? 0 : design.width;
  source_alignment = lowest_bit(form.source_alignment | step * form.column_step());
  destination_alignment =
      lowest_bit(form.destination_alignment | (design.wraps ? step * column_bytes : 0));
  const i64 lead = std::max<i64>(SECTOR_BYTES - destination_alignment, 0);

  if (design.wraps) {
    height = row_count;
    carry_period = row_count;
    lines = divide_up(lead + design.width * column_bytes, design.slots_per_line * VECTOR_BYTES);
  } else {
    height = design.slots_per_line * lanes;
    rows_above = lead / copy.destination_size;
    tiles_down = divide_up(rows_above + row_count, height);
    lines = design.width;
  }
  blocks = form.matrices.count * tiles_down * tiles_across;
  lines_at_once = design.iterations_go_down ? lines : divide_up(lines, design.iterations);
  storing_threads =
      lines_at_once * design.slots_per_line / (design.iterations_go_down ? design.iterations : 1);
  threads = round_up(storing_threads, WARP_SIZE);
  rows = std::min(rows_above + height, row_count);

  run_bytes = (design.width - 1) * form.column_step() + copy.source_size;
  is_one_run = form.rows.rank == 1 && form.row_step() > 0 &&
               form.row_step() < std::min(run_bytes + SECTOR_BYTES, tuning::widest_joined_rows);
  if (is_one_run) {
    pitch = form.row_step();
    run_bytes += (rows - 1) * pitch;
  } else if (source_alignment >= VECTOR_BYTES) {
    // An odd number of vectors puts neighbouring rows in different banks.
    pitch = round_up(run_bytes, VECTOR_BYTES) | VECTOR_BYTES;
  } else {
    // No vector may hold bytes of two rows.
    pitch = run_bytes + VECTOR_BYTES - 1;
    pitch += (form.row_step() - pitch) & (VECTOR_BYTES - 1);
    if (pitch % (2 * VECTOR_BYTES) == 0) pitch += VECTOR_BYTES;
  }
  if (form.rows_carry) {
    const copy_axis& first = form.rows.axes[0];
    carry_period = first.extent;
    carry_skew =
        (form.rows.axes[1].source_stride - first.extent * first.source_stride) & (VECTOR_BYTES - 1);
  }
  const auto smem_bytes_of = [&](i64 count) {
    return count * pitch + (carry_skew == 0 ? 0 : divide_up(count, carry_period) * carry_skew);
  };
  runs = is_one_run ? 1 : rows;
  windows_per_run =
      divide_up(std::max<i64>(VECTOR_BYTES - source_alignment, 0) + run_bytes, VECTOR_BYTES);

  const bool has_lanes_outside = lead != 0 || row_count % lanes != 0;
  const i64 outside = design.wraps ? lanes * form.column_step()
                                   : (has_lanes_outside ? smem_bytes_of(lanes - 1) : 0);
  margin = round_up(outside, VECTOR_BYTES);
  shared_bytes =
      2 * margin + round_up(smem_bytes_of(runs - 1) + run_bytes + VECTOR_BYTES, VECTOR_BYTES);
}

launch transposing_design::encode(const tableless_copy& copy) const {
  const matrix_form form = matrix_form::of(copy, row_axes, wraps).value();
  const transposing_tile tile{copy, form, *this};
  const bool scales_each_lane = std::ranges::any_of(form.rows.used(), &copy_axis::channel_stride) ||
                                (wraps && form.columns.axes[0].channel_stride != 0);
  tableless_args common =
      encode_common(copy, scales_each_lane ? AFFINE_PER_ELEMENT : AFFINE_PER_SLOT);
  const auto word = [](i64 value) { return static_cast<u32>(value); };
  common.first.of[IN_SOURCE] += word(form.reversal.source_stride);
  common.first.of[IN_DESTINATION] += word(form.reversal.destination_stride);
  common.first.of[IN_CHANNELS] += word(form.reversal.channel_stride);

  const i64 begin = copy.source + copy.source_reach.begin - common.source_base;
  const i64 end = copy.source + copy.source_reach.end - common.source_base;
  const i64 first_whole = round_up(begin, VECTOR_BYTES);
  const i64 slots_per_iteration = wraps ? tile.storing_threads : slots_per_line / iterations;
  const i64 tiles_per_strip = strips_run_across ? tile.tiles_across : tile.tiles_down;
  const i64 strips = strips_run_across ? tile.tiles_down : tile.tiles_across;

  axis_group rows = encode_group(form.rows.used());
  rows.axes[0].step.of[IN_STAGING] = word(tile.pitch);
  rows.axes[1].step.of[IN_STAGING] = word(tile.carry_skew);
  const copy_axis& column = form.columns.axes[0];
  const transposing_args args{
      .common = common,
      .by_tiles_per_strip = divisor_of(tiles_per_strip),
      .by_strips = divisor_of(strips),
      .tiles_per_strip = word(tiles_per_strip),
      .strips = word(strips),
      .strips_run_across = strips_run_across ? 1U : 0U,
      .row_count = word(form.rows.count),
      .column_count = word(form.columns.count),
      .height = word(tile.height),
      .width = word(width),
      .rows_above = word(tile.rows_above),
      .fetches_ahead = fetches_ahead ? 1U : 0U,
      .source_begin = word(begin),
      .source_end = word(end),
      .first_whole_vector = word(first_whole),
      .whole_vector_bytes = word(std::max<i64>((end & -VECTOR_BYTES) - first_whole, 0)),
      .windows_per_row = word(tile.is_one_run ? 0 : tile.windows_per_run),
      .windows_reciprocal = reciprocal_of(tile.windows_per_run),
      .rows_per_iteration = word(tile.threads / tile.windows_per_run),
      .margin = word(tile.margin),
      .storing_threads = word(tile.storing_threads),
      .lines = word(tile.lines_at_once),
      .lines_reciprocal = reciprocal_of(tile.lines_at_once),
      .side_by_side = word(side_by_side),
      .side_by_side_reciprocal = reciprocal_of(side_by_side),
      .iterations = word(iterations),
      .lines_per_iteration = word(wraps || iterations_go_down ? 0 : tile.lines_at_once),
      .bytes_per_iteration =
          word(wraps || iterations_go_down ? slots_per_iteration * VECTOR_BYTES : 0),
      .wrapped_slots_per_line = word(wraps ? slots_per_line : 0),
      .carry_period = word(tile.carry_period),
      .carry_reciprocal = word(divide_up(i64{1} << 32, std::max<i64>(tile.carry_period, 1))),
      .carry_smem_step =
          word(wraps ? column.source_stride - tile.height * tile.pitch : tile.carry_skew),
      .carry_channels =
          wraps ? word(column.channel_stride - tile.height * form.rows.axes[0].channel_stride)
                : rows.axes[1].step.of[IN_CHANNELS],
      .matrices = encode_group(form.matrices.used()),
      .rows = rows,
      .columns = encode_group(form.columns.used())};
  launch made{transposing_variant(copy.operation).id(),
              tile.blocks,
              static_cast<int>(tile.threads),
              {0, 1, scale_table},
              args};
  made.shared_bytes = tile.shared_bytes;
  return made;
}

std::string transposing_design::describe(const tableless_copy& copy) const {
  const matrix_form form = matrix_form::of(copy, row_axes, wraps).value();
  const transposing_tile tile{copy, form, *this};
  return fmt::format(
      "{}\n  matrices: {} of {} x {}, in tiles of {} x {}{}, in strips that run {}\n"
      "  loads: {}\n  stores: {} iterations, with {} slots side by side\n",
      to_string(transposing_variant(copy.operation)), form.matrices.count, form.rows.count,
      form.columns.count, tile.height, width, wraps ? ", each one run of the destination" : "",
      strips_run_across ? "across" : "down",
      fetches_ahead ? "the next line is fetched too" : "nothing is fetched ahead", iterations,
      side_by_side);
}

}  // namespace restride::detail::gpu
