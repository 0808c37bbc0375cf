#include "plan/quantize/piece_design.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "plan/common/encoding.hpp"
#include "plan/profile/gpu.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

/// The bytes of a slot on each side.
struct slot_sizes {
  explicit slot_sizes(const quantize_problem& problem)
      : lanes{VECTOR_BYTES / std::max(problem.source.size(), problem.destination.size())},
        source{lanes * problem.source.size() >> problem.source_shift(problem.axes[0])},
        destination{lanes * problem.destination.size() >>
                    problem.destination_shift(problem.axes[0])} {}

  i64 lanes;
  i64 source;
  i64 destination;
};

bool has_whole_slots(const quantize_problem& problem, slot_sizes slot) {
  const block_axis& row = problem.axes[0];
  const auto is_aligned = [&](const block_axis& axis) {
    return axis.source_stride % slot.source == 0 && axis.destination_stride % slot.destination == 0;
  };
  return !problem.transposes && problem.axes.size() <= PIECE_AXES && slot.lanes >= 4 &&
         row.is_packed == problem.stored.has_value() &&
         row.source_stride == problem.source.size() &&
         row.destination_stride == problem.destination.size() &&
         (row.extent | row.block) % slot.lanes == 0 &&
         std::all_of(problem.axes.begin() + 1, problem.axes.end(), is_aligned);
}

/// False if a step has more than 32 bits.
bool encode_piece_axes(const quantize_problem& problem, slot_sizes slot, piece_tiling& args) {
  bool fits = true;
  const auto step = [&](i64 bytes) {
    fits = fits && std::in_range<i32>(bytes);
    return static_cast<i32>(bytes);
  };
  for (std::size_t k = 0; k < PIECE_AXES; ++k) {
    block_axis axis = k < problem.axes.size() ? problem.axes[k] : block_axis{};
    if (k == 0) {
      axis.extent = divide_up(axis.extent, args.slots * slot.lanes);
      axis.block = divide_up(axis.block, args.slots * slot.lanes);
      axis.source_stride = args.slots * slot.source;
      axis.destination_stride = args.slots * slot.destination;
    }
    if (k + 1 < PIECE_AXES) args.counts[k] = count_of(axis.extent);
    args.axes[k] = {divisor_of(axis.block), step(axis.source_stride), step(axis.destination_stride),
                    step(axis.scale_stride), step(axis.zero_stride)};
  }
  return fits;
}

}  // namespace

std::optional<piece_design> design_pieces(const quantize_problem& problem,
                                          const device_traits& traits) {
  namespace limits = tuning::piece_design;
  const slot_sizes slot{problem};
  const i64 slots = problem.element_count() / slot.lanes;
  if (!has_whole_slots(problem, slot) || slots > traits.max_launch_items / 4) return std::nullopt;
  const block_axis& row = problem.axes[0];
  const auto is_all = [](const block_axis& axis) { return axis.blocks() == 1; };
  const auto is_one = [](const block_axis& axis) { return axis.block == 1; };
  const i64 most_threads = std::min<i64>(MOST_QUANTIZE_THREADS, traits.max_block_threads);
  const i64 block_slots = row.block / slot.lanes;
  const bool fuses = problem.rule && block_slots <= most_threads * ITEM_SLOTS &&
                     std::all_of(problem.axes.begin() + 1, problem.axes.end(), is_one);
  const bool takes_two_passes = problem.rule && !fuses;
  if (most_threads < WARP_SIZE || (takes_two_passes && !std::ranges::all_of(problem.axes, is_all)))
    return std::nullopt;

  // While the GPU has threads to spare, each had better take less.
  const bool is_small = slots <= limits::small_slots_per_sm * traits.sm_count;
  const bool takes_few = block_slots < ITEM_SLOTS || problem.widens() ||
                         (is_small && (!fuses || 2 * block_slots <= most_threads * ITEM_SLOTS));
  const i64 own = takes_few ? ITEM_SLOTS / 2 : ITEM_SLOTS;
  const i64 piece = fuses || block_slots <= own * WARP_SIZE ? block_slots
                    : is_all(row)                           ? own * WARP_SIZE
                                  : std::min(lowest_bit(block_slots), own * WARP_SIZE);
  const i64 needed = divide_up(piece, own);
  const i64 subgroup = needed > WARP_SIZE ? round_up(needed, WARP_SIZE)
                                          : static_cast<i64>(std::bit_ceil<u64>(needed));
  const i64 row_slots = row.extent / slot.lanes;
  const i64 threads = slots / row_slots * divide_up(row_slots, piece) * subgroup;
  const bool writes_sectors = subgroup * slot.destination >= SECTOR_BYTES || !problem.widens();
  if (subgroup > most_threads || threads * own > 4 * slots ||
      (!is_small && (real(slots) < limits::least_busy * real(threads * own) || !writes_sectors)))
    return std::nullopt;

  const i64 wanted = takes_two_passes ? limits::two_pass_threads : limits::threads;
  const i64 block =
      subgroup > WARP_SIZE ? subgroup : std::min<i64>(wanted, std::bit_floor<u64>(most_threads));
  piece_design design{
      static_cast<int>(own), static_cast<int>(block), divide_up(threads, block), {}};
  piece_tiling& args = design.args;
  args.subgroup = count_of(subgroup);
  args.slots = static_cast<u32>(piece);
  args.row_slots = static_cast<u32>(row_slots);
  args.threads = static_cast<u32>(threads);
  args.sharers = static_cast<u32>(takes_two_passes ? block : fuses ? subgroup : 1);
  if (takes_two_passes) {
    const i64 resident = traits.sm_count * limits::measuring_blocks_per_sm;
    args.maxima = static_cast<u32>(divide_up(design.blocks, divide_up(design.blocks, resident)));
  }
  if (!encode_piece_axes(problem, slot, args)) return std::nullopt;
  return design;
}

}  // namespace restride::detail::gpu
