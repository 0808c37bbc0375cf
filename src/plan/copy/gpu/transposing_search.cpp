// Lists the transposing kernel's designs for a copy, and what each asks of the device.

#include <algorithm>
#include <utility>

#include "plan/copy/gpu/transposing_design.hpp"
#include "plan/copy/gpu/variant.hpp"
#include "plan/profile/gpu.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;
using design_visitor = std::function<void(const transposing_design&, const kernel_work&)>;

/// The least multiple of `step` that covers `count` in as few parts as `wanted` would.
i64 even_part(i64 count, i64 wanted, i64 step) {
  return round_up(divide_up(count, divide_up(count, wanted)), step);
}

class design_search {
 public:
  design_search(const tableless_copy& copy, const device_traits& traits, const matrix_form& form,
                int row_axes, const design_visitor& visit)
      : copy_{copy},
        traits_{traits},
        form_{form},
        visit_{visit},
        lanes_{VECTOR_BYTES / copy.destination_size},
        widest_{std::max(form.column_step(), copy.destination_size)},
        most_threads_{std::min<int>(traits.max_block_threads, MAX_TILE_THREADS)},
        traffic_{real(copy.elements * (copy.source_size + copy.destination_size))},
        is_large_{traffic_ > tuning::large_copy_cache_share * real(traits.cache_bytes)},
        tile_bytes_{is_large_ ? tuning::large_copy_tile_bytes : tuning::small_copy_tile_bytes},
        design_{.row_axes = row_axes} {}

  void try_cut_columns() {
    const i64 lead = std::max<i64>(SECTOR_BYTES - form_.destination_alignment, 0);
    const i64 column_slots =
        divide_up(lead + form_.rows.count * copy_.destination_size, VECTOR_BYTES);
    i64 last_width = 0;
    for (const i64 run_bytes : tuning::transposed_run_bytes) {
      design_.width = width_near(std::max<i64>(run_bytes / form_.column_step(), 1));
      if (design_.width == std::exchange(last_width, design_.width)) continue;
      i64 last_slots = 0;
      for (const i64 tile_bytes : tile_bytes_) {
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
    for (const i64 tile_bytes : tile_bytes_) {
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
    design_.iterations_go_down =
        !design_.wraps && design_.width < tuning::fewest_lines_to_share_out;
    const i64 tile_slots =
        design_.wraps ? design_.width * form_.rows.count / lanes_ : design_.width * slots;
    for (const int iterations : tuning::transposing_iterations) {
      if (tile_slots > iterations * most_threads_) continue;
      if (iterations > 1 &&
          real(tile_slots) < tuning::least_block_share * real(iterations * most_threads_))
        break;
      design_.iterations = iterations;
      const i64 parts = design_.iterations_go_down ? iterations : 1;
      const i64 at_once = divide_up(slots, parts);
      i64 last = 0;
      for (const i64 most : {4, lanes_ > 4 ? 8 : 16}) {
        design_.side_by_side = even_part(at_once, most, 2);
        if (design_.side_by_side == std::exchange(last, design_.side_by_side)) continue;
        design_.slots_per_line = parts * round_up(at_once, design_.side_by_side);
        offer();
        if (!is_large_) break;
      }
    }
  }

  void offer() {
    const transposing_tile tile{copy_, form_, design_};
    if (tile.threads > most_threads_ || (!tile.is_one_run && tile.windows_per_run > tile.threads) ||
        tile.shared_bytes > traits_.shared_bytes || tile.blocks > traits_.max_launch_items) {
      return;
    }
    kernel_work work = work_of_blocks(tile);
    for (const bool across : {false, true}) {
      design_.strips_run_across = across;
      offer_in_order(tile, work);
      if (!is_large_ || tile.tiles_down == 1 || tile.tiles_across == 1) return;
    }
  }

  // The counts of instructions mirror kernels/copy/transposing_copy.h.
  [[nodiscard]] kernel_work work_of_blocks(const transposing_tile& tile) const {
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
    if (!copy_.operation.is_move() && lanes_ > 4) work.registers = lanes_ > 8 ? 64 : 40;
    const bool is_wide = !has_vector_variants(copy_.operation);
    if (is_wide) work.registers = lanes_ > 4 ? 64 : 40;
    work.source_runs = tile.is_one_run ? blocks : rows;
    work.source_run_spacing = tile.is_one_run ? 0 : std::abs(form_.row_step());
    work.lines_read =
        work.source_runs * pieces_of_run(run_bytes, tile.source_alignment, line_bytes);
    work.destination_runs = design_.wraps ? blocks : columns * real(tile.tiles_down);
    work.destination_run_spacing =
        design_.wraps ? 0 : std::abs(form_.columns.axes[0].destination_stride);
    const double true_runs = design_.wraps ? blocks : columns;
    work.sectors_split = 2 * (true_runs * pieces_of_run(written / true_runs,
                                                        tile.destination_alignment, SECTOR_BYTES) -
                              written / real(SECTOR_BYTES));
    const i64 stretch = design_.side_by_side == design_.slots_per_line && design_.wraps
                            ? i64{WARP_SIZE} * VECTOR_BYTES
                            : design_.side_by_side * VECTOR_BYTES;
    const double lines_written =
        written / real(stretch) *
        pieces_of_run(real(stretch),
                      lowest_bit(std::max<i64>(tile.destination_alignment, SECTOR_BYTES) | stretch),
                      line_bytes);

    const double warps = blocks * real(tile.threads / WARP_SIZE);
    const double loads = tile.is_one_run
                             ? work.source_runs * real(tile.windows_per_run) / real(WARP_SIZE)
                             : rows / real(tile.threads / tile.windows_per_run) * warps / blocks;
    const double gathers = warps * design_.iterations;
    work.passes =
        4 * loads + work.lines_read + lines_written + gathers * real(lanes_) * conflicts(tile);
    const auto divisions = [](const matrix_form::group& axes) {
      return std::max(real(static_cast<i64>(axes.rank)) - 1, 0.0);
    };
    const double per_gather =
        40 + 7 * divisions(form_.columns) + real(lanes_) * (tile.carry_period != 0 ? 5.5 : 2.5) +
        (copy_.operation.is_move() ? 0 : 16 + (is_wide ? 10 : 2) * real(lanes_)) +
        (copy_.channels == 0 ? 0 : 3 * real(lanes_)) +
        35 * std::min(work.sectors_split / gathers, 1.0);
    work.instructions = warps * (150 + 8 * divisions(form_.matrices) + 16 * divisions(form_.rows)) +
                        gathers * per_gather +
                        loads * (tile.is_one_run ? 16 : 26 + 7 * divisions(form_.rows));
    work.stores = gathers;
    work.waits = traits_.job_lookups + (traits_.loads_to_shared ? 1 : std::max(loads / warps, 1.0));
    return work;
  }

  /// What the tiles that run within some traffic cover, and how many such boxes the copy has.
  [[nodiscard]] std::pair<box_extents, double> box_within(const transposing_tile& tile,
                                                          double traffic) const {
    const double tiles = std::clamp(real(tile.blocks) * traffic / traffic_, 1.0, real(tile.blocks));
    const double down = real(tile.tiles_down);
    const double across = real(tile.tiles_across);
    const double along = std::min(tiles, design_.strips_run_across ? across : down);
    const double strips = std::min(tiles / along, design_.strips_run_across ? down : across);
    box_extents box{};
    form_.rows.cover(real(form_.rows.count) * (design_.strips_run_across ? strips : along) / down,
                     box);
    form_.columns.cover(
        real(form_.columns.count) * (design_.strips_run_across ? along : strips) / across, box);
    form_.matrices.cover(tiles / (down * across), box);
    return {box, real(tile.blocks) / tiles};
  }

  void offer_in_order(const transposing_tile& tile, kernel_work& work) {
    const auto [near, near_boxes] = box_within(tile, tuning::concurrent_bytes);
    work.pages_written = near_boxes * copy_.destination_pieces(near, tuning::page_bytes);

    const auto [cached, boxes] =
        box_within(tile, tuning::reused_cache_share * real(traits_.cache_bytes));
    const double whole_sectors = real(copy_.elements * copy_.destination_size) / real(SECTOR_BYTES);
    work.sectors_left_open = std::min(
        std::max(boxes * copy_.destination_pieces(cached, SECTOR_BYTES) - whole_sectors, 0.0),
        work.sectors_split);

    work.fetches_ahead = design_.fetches_ahead = false;
    work.bytes_fetched =
        boxes * copy_.source_pieces(cached, tuning::burst_bytes) * tuning::burst_bytes;
    visit_(design_, work);
    if (!is_large_) return;
    const double most_fetched = work.bytes_fetched * (1 + tuning::most_fetched_in_vain);
    work.fetches_ahead = design_.fetches_ahead = true;
    work.bytes_fetched =
        boxes * copy_.source_pieces(cached, tuning::fetched_bytes) * tuning::fetched_bytes;
    if (work.bytes_fetched <= most_fetched) visit_(design_, work);
  }

  // The passes that a warp needs for one lane of its slots. The swizzle spreads those of one line
  // over as many groups of banks as the pitch leaves it.
  [[nodiscard]] double conflicts(const transposing_tile& tile) const {
    const i64 rows_apart = lanes_ < 4 ? lanes_ : lanes_ / 4;
    const i64 banks = line_bytes / lowest_bit(tile.pitch * rows_apart | line_bytes);
    const i64 same_line =
        WARP_SIZE / std::min(WARP_SIZE / design_.side_by_side, tile.lines_at_once);
    const i64 spread =
        lanes_ < 4 ? banks
                   : std::min(banks, 4 * line_bytes / lowest_bit(tile.pitch * lanes_ | line_bytes));
    return std::max({real(same_line) / real(spread), real(copy_.source_size) / 4, 1.0});
  }

  const tableless_copy& copy_;
  const device_traits& traits_;
  const matrix_form& form_;
  const design_visitor& visit_;
  i64 lanes_;
  i64 widest_;  ///< The bytes that an element counts as, in a tile's size.
  i64 most_threads_;
  double traffic_;
  bool is_large_;  ///< A small copy gains nothing from the finer choices, and must be planned fast.
  std::span<const i64> tile_bytes_;
  transposing_design design_;
};

}  // namespace

void for_each_transposing_design(const tableless_copy& copy, const device_traits& traits,
                                 const design_visitor& visit) {
  if (!has_tile_variant(copy.operation) || !copy.has_aligned_elements()) return;
  for (int row_axes = 1; row_axes <= copy.dense_axes; ++row_axes) {
    if (const auto form = matrix_form::of(copy, row_axes, false))
      design_search{copy, traits, *form, row_axes, visit}.try_cut_columns();
    if (const auto form = matrix_form::of(copy, row_axes, true))
      design_search{copy, traits, *form, row_axes, visit}.try_whole_columns();
  }
}

}  // namespace restride::detail::gpu
