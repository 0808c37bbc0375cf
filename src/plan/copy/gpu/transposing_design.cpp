#include "plan/copy/gpu/transposing_design.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "plan/copy/gpu/matrix_form.hpp"
#include "plan/copy/gpu/tuning.hpp"
#include "plan/copy/gpu/variant.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;
using visitor = std::function<void(const transposing_design&, const kernel_work&)>;

double real(i64 value) {
  return static_cast<double>(value);
}

/// What follows from a design. tableless_args.h explains the names.
struct tile_shape {
  tile_shape(const tableless_copy& copy, const matrix_form& form,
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
      lines = divide_up(lead + design.width * column_bytes, design.slots_per_line * VECTOR_BYTES);
    } else {
      height = design.slots_per_line * lanes;
      rows_above = lead / copy.destination_size;
      tiles_down = divide_up(rows_above + row_count, height);
      lines = design.width;
    }
    blocks = form.matrices.count * tiles_down * tiles_across;
    lines_at_once = design.rounds_go_down ? lines : divide_up(lines, design.rounds);
    storing_threads =
        lines_at_once * design.slots_per_line / (design.rounds_go_down ? design.rounds : 1);
    threads = round_up(storing_threads, WARP_LANES);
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
      // No vector may hold cells of two rows.
      pitch = run_bytes + VECTOR_BYTES - 1;
      pitch += (form.row_step() - pitch) & (VECTOR_BYTES - 1);
      if (pitch % (2 * VECTOR_BYTES) == 0) pitch += VECTOR_BYTES;
    }
    runs = is_one_run ? 1 : rows;
    windows_per_run =
        divide_up(std::max<i64>(VECTOR_BYTES - source_alignment, 0) + run_bytes, VECTOR_BYTES);

    const bool has_lanes_outside = lead != 0 || row_count % lanes != 0;
    const i64 outside =
        design.wraps ? lanes * form.column_step() : (has_lanes_outside ? (lanes - 1) * pitch : 0);
    margin = round_up(outside, VECTOR_BYTES);
    shared_bytes =
        2 * margin + round_up((runs - 1) * pitch + run_bytes + VECTOR_BYTES, VECTOR_BYTES);
  }

  i64 source_alignment;
  i64 destination_alignment;
  i64 tiles_down = 1;
  i64 tiles_across;
  i64 blocks;
  i64 height;
  i64 rows_above = 0;
  i64 rows;  ///< The most that a tile reads.
  i64 lines;
  i64 lines_at_once;
  i64 storing_threads;
  i64 threads;
  bool is_one_run;
  i64 runs;
  i64 run_bytes;
  i64 windows_per_run;
  i64 pitch;
  i64 margin;
  i64 shared_bytes;
};

/// The least multiple of `step` that covers `count` in as few parts as `wanted` would.
i64 even_part(i64 count, i64 wanted, i64 step) {
  return round_up(divide_up(count, divide_up(count, wanted)), step);
}

class design_search {
 public:
  design_search(const tableless_copy& copy, const device_traits& traits, const matrix_form& form,
                int row_axes, const visitor& visit)
      : copy_{copy},
        traits_{traits},
        form_{form},
        visit_{visit},
        lanes_{VECTOR_BYTES / copy.destination_size},
        widest_{std::max(form.column_step(), copy.destination_size)},
        design_{.row_axes = row_axes} {
    const double elements = real(copy.elements);
    bytes_fetched_ = {copy.source_pieces(elements, tuning::burst_bytes) * tuning::burst_bytes,
                      copy.source_pieces(elements, tuning::fetched_bytes) * tuning::fetched_bytes};
  }

  void try_cut_columns() {
    const i64 lead = std::max<i64>(SECTOR_BYTES - form_.destination_alignment, 0);
    const i64 column_slots =
        divide_up(lead + form_.rows.count * copy_.destination_size, VECTOR_BYTES);
    i64 last_width = 0;
    for (const i64 run_bytes : tuning::transposed_run_bytes) {
      design_.width = width_near(std::max<i64>(run_bytes / form_.column_step(), 1));
      if (design_.width == std::exchange(last_width, design_.width)) continue;
      i64 last_slots = 0;
      for (const i64 tile_bytes : tuning::transposed_tile_bytes) {
        const i64 wanted = tile_bytes / (design_.width * widest_ * lanes_);
        if (wanted < 2) continue;
        const i64 slots = even_part(column_slots, wanted, 2);
        if (slots == std::exchange(last_slots, slots)) continue;
        offer_lines_of(slots);
      }
    }
  }

  void try_whole_columns() {
    design_.wraps = true;
    const i64 column_bytes = form_.rows.count * widest_;
    i64 last_width = 0;
    for (const i64 tile_bytes : tuning::transposed_tile_bytes) {
      design_.width = width_near(std::max<i64>(tile_bytes / column_bytes, 1));
      if (design_.width == std::exchange(last_width, design_.width)) continue;
      if (design_.width * column_bytes <= 2 * tile_bytes)
        offer_lines_of(round_up(divide_up(form_.rows.count, lanes_), 2));
    }
  }

 private:
  [[nodiscard]] i64 width_near(i64 wanted) const {
    const i64 step = std::max<i64>(SECTOR_BYTES / lowest_bit(form_.column_step()), 1);
    return std::min(even_part(form_.columns.count, wanted, step), form_.columns.count);
  }

  void offer_lines_of(i64 slots) {
    design_.rounds_go_down = !design_.wraps && design_.width < tuning::fewest_lines_to_share_out;
    for (const int rounds : tuning::transposing_rounds) {
      design_.rounds = rounds;
      const i64 parts = design_.rounds_go_down ? rounds : 1;
      const i64 at_once = divide_up(slots, parts);
      i64 last = 0;
      for (const i64 most : tuning::slots_side_by_side) {
        design_.side_by_side = even_part(at_once, most, 2);
        if (design_.side_by_side == std::exchange(last, design_.side_by_side)) continue;
        design_.slots_per_line = parts * round_up(at_once, design_.side_by_side);
        offer();
      }
    }
  }

  // The counts of instructions mirror kernels/copy/transposing_copy.h.
  void offer() {
    const tile_shape tile{copy_, form_, design_};
    if (tile.threads > std::min<int>(traits_.max_block_threads, MAX_TILE_THREADS) ||
        (tile.threads == WARP_LANES && design_.rounds > 2 && !traits_.is_cpu) ||
        (!tile.is_one_run && tile.windows_per_run > tile.threads) ||
        tile.shared_bytes > traits_.shared_bytes || tile.blocks > traits_.max_launch_items) {
      return;
    }
    const double blocks = real(tile.blocks);
    const double strips = blocks / real(tile.tiles_down);
    const double rows = strips * real(form_.rows.count + (tile.tiles_down - 1) * tile.rows_above);
    const double columns = real(form_.matrices.count * form_.columns.count);
    const double written = real(copy_.elements * copy_.destination_size);
    const double run_bytes = tile.is_one_run ? rows / blocks * real(tile.pitch)
                                             : columns / strips * real(form_.column_step());

    kernel_work work{.blocks = tile.blocks,
                     .threads = static_cast<int>(tile.threads),
                     .shared_bytes = tile.shared_bytes};
    work.source_runs = tile.is_one_run ? blocks : rows;
    work.sectors_read =
        work.source_runs * pieces_of_run(run_bytes, tile.source_alignment, SECTOR_BYTES);
    work.lines_read =
        work.source_runs * pieces_of_run(run_bytes, tile.source_alignment, line_bytes);
    work.destination_runs = design_.wraps ? blocks : columns * real(tile.tiles_down);
    const double true_runs = design_.wraps ? blocks : columns;
    work.sectors_split = 2 * (true_runs * pieces_of_run(written / true_runs,
                                                        tile.destination_alignment, SECTOR_BYTES) -
                              written / real(SECTOR_BYTES));
    const i64 stretch = design_.side_by_side == design_.slots_per_line && design_.wraps
                            ? i64{WARP_LANES} * VECTOR_BYTES
                            : design_.side_by_side * VECTOR_BYTES;
    work.lines_written =
        written / real(stretch) *
        pieces_of_run(real(stretch),
                      lowest_bit(std::max<i64>(tile.destination_alignment, SECTOR_BYTES) | stretch),
                      line_bytes);

    const double warps = blocks * real(tile.threads / WARP_LANES);
    const double loads = tile.is_one_run
                             ? work.source_runs * real(tile.windows_per_run) / real(WARP_LANES)
                             : rows / real(tile.threads / tile.windows_per_run) * warps / blocks;
    const double gathers = warps * design_.rounds;
    work.passes =
        4 * loads + work.lines_read + work.lines_written + gathers * real(lanes_) * conflicts(tile);
    const auto divisions = [](const matrix_form::group& axes) {
      return std::max(real(static_cast<i64>(axes.rank)) - 1, 0.0);
    };
    const double per_gather = 40 + 7 * divisions(form_.columns) +
                              real(lanes_) * (design_.wraps ? 5.5 : 2.5) +
                              (copy_.operation.is_move() ? 0 : 16 + 2 * real(lanes_)) +
                              (copy_.channels == 0 ? 0 : 3 * real(lanes_)) +
                              35 * std::min(work.sectors_split / gathers, 1.0);
    work.instructions = warps * (115 + 8 * divisions(form_.matrices)) + gathers * per_gather +
                        loads * (tile.is_one_run ? 16 : 26 + 7 * divisions(form_.rows));
    work.waits = traits_.loads_to_shared ? 1 : std::max(loads / warps, 1.0);
    for (const bool ahead : {false, true}) {
      design_.fetches_ahead = ahead;
      work.bytes_fetched = bytes_fetched_[ahead ? 1 : 0];
      visit_(design_, work);
    }
  }

  // The passes that a warp needs for one lane of its slots. Rotation spreads those of one line over
  // as many groups of banks as the pitch leaves it.
  [[nodiscard]] double conflicts(const tile_shape& tile) const {
    const i64 rows_apart = lanes_ < 4 ? lanes_ : lanes_ / 4;
    const i64 banks = line_bytes / lowest_bit(tile.pitch * rows_apart | line_bytes);
    const i64 same_line =
        WARP_LANES / std::min(WARP_LANES / design_.side_by_side, tile.lines_at_once);
    const i64 spread =
        lanes_ < 4 ? banks
                   : std::min(banks, 4 * line_bytes / lowest_bit(tile.pitch * lanes_ | line_bytes));
    return std::max({real(same_line) / real(spread), real(copy_.source_size) / 4, 1.0});
  }

  const tableless_copy& copy_;
  const device_traits& traits_;
  const matrix_form& form_;
  const visitor& visit_;
  i64 lanes_;
  i64 widest_;  ///< The bytes that an element counts as, in a tile's size.
  transposing_design design_;
  std::array<double, 2> bytes_fetched_{};  ///< Without fetching ahead, and with.
};

}  // namespace

void for_each_transposing_design(const tableless_copy& copy, const device_traits& traits,
                                 const visitor& visit) {
  if (!has_vector_variants(copy.operation) || !copy.has_aligned_elements()) return;
  for (int row_axes = 1; row_axes <= copy.dense_axes; ++row_axes) {
    if (const auto form = matrix_form::of(copy, row_axes, false))
      design_search{copy, traits, *form, row_axes, visit}.try_cut_columns();
    if (const auto form = matrix_form::of(copy, row_axes, true))
      design_search{copy, traits, *form, row_axes, visit}.try_whole_columns();
  }
}

launch transposing_design::encode(const tableless_copy& copy) const {
  const matrix_form form = matrix_form::of(copy, row_axes, wraps).value();
  const tile_shape tile{copy, form, *this};
  const bool scales_each_lane =
      form.rows.axes[0].channel_stride != 0 || (wraps && form.columns.axes[0].channel_stride != 0);
  tableless_args common =
      encode_common(copy, scales_each_lane ? AFFINE_PER_ELEMENT : AFFINE_PER_SLOT);
  const auto word = [](i64 value) { return static_cast<u32>(value); };
  common.first.of[IN_SOURCE] += word(form.turn.source_stride);
  common.first.of[IN_DESTINATION] += word(form.turn.destination_stride);
  common.first.of[IN_CHANNELS] += word(form.turn.channel_stride);

  const i64 begin = copy.source + copy.source_reach.begin - common.source_base;
  const i64 end = copy.source + copy.source_reach.end - common.source_base;
  const i64 first_whole = round_up(begin, VECTOR_BYTES);
  const i64 slots_per_round = wraps ? tile.storing_threads : slots_per_line / rounds;
  const transposing_args args{
      .common = common,
      .by_tiles_down = divisor_of(tile.tiles_down),
      .by_tiles_across = divisor_of(tile.tiles_across),
      .tiles_down = word(tile.tiles_down),
      .tiles_across = word(tile.tiles_across),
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
      .rows_per_round = word(tile.threads / tile.windows_per_run),
      .margin = word(tile.margin),
      .pitch = word(tile.pitch),
      .storing_threads = word(tile.storing_threads),
      .lines = word(tile.lines_at_once),
      .lines_reciprocal = reciprocal_of(tile.lines_at_once),
      .side_by_side = word(side_by_side),
      .side_by_side_reciprocal = reciprocal_of(side_by_side),
      .rounds = word(rounds),
      .lines_per_round = word(wraps || rounds_go_down ? 0 : tile.lines_at_once),
      .bytes_per_round = word(wraps || rounds_go_down ? slots_per_round * VECTOR_BYTES : 0),
      .wrapped_slots_per_line = word(wraps ? slots_per_line : 0),
      .rows_reciprocal = word(divide_up(i64{1} << 32, form.rows.count)),
      .unused = 0,
      .matrices = encode_group(form.matrices.used()),
      .rows = encode_group(form.rows.used()),
      .columns = encode_group(form.columns.used())};
  launch made{transposing_variant(copy.operation).id(),
              tile.blocks,
              static_cast<int>(tile.threads),
              {0, 1, value_table},
              args};
  made.shared_bytes = tile.shared_bytes;
  return made;
}

std::string transposing_design::describe(const tableless_copy& copy) const {
  const matrix_form form = matrix_form::of(copy, row_axes, wraps).value();
  const tile_shape tile{copy, form, *this};
  return fmt::format(
      "{}\n  matrices: {} of {} x {}, in tiles of {} x {}{}; {} slots side by side; fetch {}; "
      "rounds {}\n",
      to_string(transposing_variant(copy.operation)), form.matrices.count, form.rows.count,
      form.columns.count, tile.height, width, wraps ? ", each one run of the destination" : "",
      side_by_side, fetches_ahead, rounds);
}

}  // namespace restride::detail::gpu
