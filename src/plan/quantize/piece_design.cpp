#include "plan/quantize/piece_design.hpp"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "plan/common/encoding.hpp"
#include "plan/profile/gpu.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

namespace limits = tuning::piece_design;

/// The array as rows of the narrow side. Along a row, the extent, the block and the strides count
/// slots.
struct slot_rows {
  i64 lanes;
  block_axis row;
  std::vector<block_axis> others;  ///< If it transposes, the first is the wide side's innermost.
  i64 block_axis::* narrow;
  i64 block_axis::* wide;
  i64 narrow_slot_bytes;

  /// Whether every row starts at a multiple of so many bytes from the first.
  [[nodiscard]] bool are_aligned(i64 block_axis::* side, i64 bytes) const {
    return std::ranges::all_of(others, [&](const auto& axis) { return axis.*side % bytes == 0; });
  }
  [[nodiscard]] i64 count() const {
    i64 rows = 1;
    for (const block_axis& axis : others) rows *= axis.extent;
    return rows;
  }
  [[nodiscard]] bool has_blocks_within_rows() const {
    return std::ranges::all_of(others, [](const block_axis& axis) { return axis.block == 1; });
  }
};

std::optional<slot_rows> cut_into_slots(const quantize_problem& problem) {
  const bool widens = problem.widens();
  const i64 wide_size = (widens ? problem.destination : problem.source).size();
  const i64 lanes = VECTOR_BYTES / wide_size;
  const int along = problem.transposes && !widens ? 1 : 0;
  slot_rows rows{lanes,
                 problem.axes[along],
                 problem.axes,
                 widens ? &block_axis::source_stride : &block_axis::destination_stride,
                 widens ? &block_axis::destination_stride : &block_axis::source_stride,
                 problem.stored ? lanes / 2 : lanes};
  rows.others.erase(rows.others.begin() + along);
  block_axis& row = rows.row;
  if (lanes < 4 || row.is_packed != problem.stored.has_value() || row.*rows.narrow != 1 ||
      (row.extent | row.block) % lanes != 0 ||
      (problem.transposes ? rows.others[0] : row).*rows.wide != wide_size ||
      !rows.are_aligned(rows.narrow, rows.narrow_slot_bytes) ||
      !rows.are_aligned(rows.wide, problem.transposes ? wide_size : i64{VECTOR_BYTES}))
    return std::nullopt;
  row.extent /= lanes;
  row.block /= lanes;
  row.*rows.narrow = rows.narrow_slot_bytes;
  row.*rows.wide *= lanes;
  // Where each slot is a word that lies apart, as GPTQ's do, the row goes on along another axis.
  const auto words = std::ranges::find(rows.others, row.*rows.wide, rows.wide);
  if (problem.transposes && row.extent == 1 && words != rows.others.end()) {
    row = *words;
    rows.others.erase(words);
  }
  if (rows.others.size() >= PIECE_AXES) return std::nullopt;
  return rows;
}

struct sharing {
  i64 own;    ///< Slots for each thread.
  i64 piece;  ///< Slots for each subgroup.
  i64 subgroup;
  i64 sharers;
  bool takes_two_passes = false;
  bool has_fine_scales = false;
};

/// While the GPU has threads to spare, each had better take less.
bool is_small(const slot_rows& rows, const device_traits& traits) {
  return rows.count() * rows.row.extent <= limits::small_slots_per_sm * traits.sm_count;
}

std::optional<sharing> share_along_rows(const quantize_problem& problem, const slot_rows& rows,
                                        const device_traits& traits, i64 most_threads) {
  const block_axis& row = rows.row;
  const auto is_all = [](const block_axis& axis) { return axis.blocks() == 1; };
  const bool fuses =
      problem.rule && row.block <= most_threads * ITEM_SLOTS && rows.has_blocks_within_rows();
  const bool takes_two_passes = problem.rule && !fuses;
  if (takes_two_passes && !std::ranges::all_of(problem.axes, is_all)) return std::nullopt;

  // Such blocks are too short for a thread's slots to share one and fill whole sectors.
  const bool has_fine_scales = problem.stored && problem.widens() && row.block < ITEM_SLOTS;
  // Alone in its block, a thread would write a part of a sector at a time.
  const bool is_alone = row.block < ITEM_SLOTS || (row.block == ITEM_SLOTS && !problem.stored);
  const bool takes_few =
      is_alone || problem.widens() ||
      (is_small(rows, traits) && (!fuses || 2 * row.block <= most_threads * ITEM_SLOTS));
  const i64 own = takes_few ? ITEM_SLOTS / 2 : ITEM_SLOTS;
  const i64 piece = has_fine_scales ? std::min(row.extent, own * limits::widening_subgroup)
                    : fuses || row.block <= own * WARP_SIZE ? row.block
                    : is_all(row)                           ? own * WARP_SIZE
                                  : std::min(lowest_bit(row.block), own * WARP_SIZE);
  const i64 needed = divide_up(piece, own);
  const i64 subgroup = needed > WARP_SIZE ? round_up(needed, WARP_SIZE)
                                          : static_cast<i64>(std::bit_ceil<u64>(needed));
  const bool writes_sectors = subgroup * VECTOR_BYTES >= SECTOR_BYTES || !problem.widens();
  if (subgroup > most_threads || (!writes_sectors && !is_small(rows, traits))) return std::nullopt;
  return sharing{own, piece, subgroup, fuses ? subgroup : 1, takes_two_passes, has_fine_scales};
}

std::optional<sharing> share_across_rows(const quantize_problem& problem, const slot_rows& rows) {
  const block_axis& row = rows.row;
  if (!problem.stored || rows.others[0].extent < WARP_SIZE) return std::nullopt;
  const bool is_one_block = row.blocks() == 1;
  const i64 own = row.block % ITEM_SLOTS == 0 || is_one_block ? ITEM_SLOTS : ITEM_SLOTS / 2;
  const i64 sharers = problem.rule ? divide_up(row.block, own) : 1;
  if ((row.block % own != 0 && !is_one_block) || (problem.rule && !rows.has_blocks_within_rows()) ||
      sharers > limits::most_turning_sharers || !std::has_single_bit(static_cast<u64>(sharers)))
    return std::nullopt;
  // Neighbours along the row fill the narrow side's sectors. More would split the wide side's,
  // which costs most where those are written.
  const i64 to_fill = row.*rows.narrow != rows.narrow_slot_bytes ? 1
                      : problem.widens()                         ? 2
                                         : SECTOR_BYTES / (own * rows.narrow_slot_bytes);
  const i64 subgroup = std::clamp(to_fill, sharers, limits::most_turning_sharers);
  return sharing{own, own * subgroup, subgroup, sharers};
}

/// False if a step has more than 32 bits.
bool encode_piece_axes(const slot_rows& rows, bool turns, piece_tiling& args) {
  bool fits = true;
  const auto step = [&](i64 bytes) {
    fits = fits && std::in_range<i32>(bytes);
    return static_cast<i32>(bytes);
  };
  const std::size_t along = turns ? 1 : 0;
  std::vector<block_axis> axes = rows.others;
  axes.insert(axes.begin() + static_cast<i64>(along), rows.row);
  axes.resize(PIECE_AXES);
  for (std::size_t k = 0; k < PIECE_AXES; ++k) {
    const block_axis& axis = axes[k];
    if (k + 1 < PIECE_AXES)
      args.counts[k] = count_of(divide_up(axis.extent, k == along ? args.slots : 1));
    args.axes[k] = {divisor_of(axis.block), step(axis.source_stride), step(axis.destination_stride),
                    step(axis.scale_stride), step(axis.zero_stride)};
  }
  args.lane_step = step(rows.row.*rows.wide / rows.lanes);
  args.slot_step = step(rows.row.*rows.narrow);
  return fits;
}

}  // namespace

std::optional<piece_design> design_pieces(const quantize_problem& problem,
                                          const device_traits& traits) {
  const std::optional<slot_rows> rows = cut_into_slots(problem);
  const i64 most_threads = std::min<i64>(MOST_QUANTIZE_THREADS, traits.max_block_threads);
  if (!rows || most_threads < WARP_SIZE) return std::nullopt;
  const i64 row_slots = rows->row.extent;
  const i64 slots = rows->count() * row_slots;
  const bool turns = problem.transposes;
  const std::optional<sharing> shared =
      turns ? share_across_rows(problem, *rows)
            : share_along_rows(problem, *rows, traits, most_threads);
  if (!shared || slots > traits.max_launch_items / 4) return std::nullopt;
  const auto [own, piece, subgroup, sharers, takes_two_passes, has_fine_scales] = *shared;
  const i64 threads = rows->count() * divide_up(row_slots, piece) * subgroup;
  if (threads * own > 4 * slots ||
      (!is_small(*rows, traits) && real(slots) < limits::least_busy * real(threads * own)))
    return std::nullopt;

  const i64 wanted = takes_two_passes ? limits::two_pass_threads : limits::threads;
  const i64 block =
      subgroup > WARP_SIZE ? subgroup : std::min<i64>(wanted, std::bit_floor<u64>(most_threads));
  const i64 own_bytes = own * rows->narrow_slot_bytes;
  const bool joins_slots = turns && !problem.widens() && row_slots % own == 0 &&
                           rows->row.*rows->narrow == rows->narrow_slot_bytes &&
                           rows->are_aligned(rows->narrow, own_bytes);
  const i64 narrow_alignment = joins_slots ? own_bytes : rows->narrow_slot_bytes;
  const i64 wide_alignment = turns ? VECTOR_BYTES / rows->lanes : i64{VECTOR_BYTES};
  piece_design design{static_cast<int>(own),
                      static_cast<int>(block),
                      divide_up(threads, block),
                      {},
                      has_fine_scales,
                      problem.widens() ? narrow_alignment : wide_alignment,
                      problem.widens() ? wide_alignment : narrow_alignment};
  piece_tiling& args = design.args;
  args.subgroup = count_of(subgroup);
  args.slots = static_cast<u32>(piece);
  args.row_slots = static_cast<u32>(row_slots);
  args.threads = static_cast<u32>(threads);
  args.sharers = static_cast<u32>(takes_two_passes ? block : sharers);
  args.joins_slots = joins_slots ? 1 : 0;
  if (takes_two_passes) {
    const i64 resident = traits.sm_count * limits::measuring_blocks_per_sm;
    args.maxima = static_cast<u32>(divide_up(design.blocks, divide_up(design.blocks, resident)));
  }
  if (!encode_piece_axes(*rows, turns, args)) return std::nullopt;
  return design;
}

}  // namespace restride::detail::gpu
