#include "plan/quantize/tile_design.hpp"

#include <algorithm>

#include "plan/common/encoding.hpp"
#include "plan/profile/gpu.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

using namespace tuning::tile_design;

/// float64 is float32 in shared memory.
i64 staged_size(dtype type) {
  return std::min<i64>(type.size(), 4);
}

i64 lanes_of(const quantize_problem& problem) {
  return VECTOR_BYTES / staged_size(problem.widens() ? problem.destination : problem.source);
}

/// Whether every line of every tile is whole pieces of `bytes`, and starts at a multiple of that.
bool is_in_pieces(const tiling& tiles, int along, i64 block_axis::* stride, int shift, i64 bytes) {
  const tiled_axis& line = tiles.axes[along];
  i64 bits = ((line.extent | line.group | line.part) >> shift) * (line.*stride);
  for (const tiled_axis& axis : tiles.axes) bits |= &axis == &line ? 0 : axis.*stride;
  return bits % bytes == 0;
}

void choose_moves(const quantize_problem& problem, bool is_aligned, tile_design& design) {
  const tiling& tiles = design.tiles;
  const int along = problem.transposes ? 1 : 0;
  const i64 size = staged_size(problem.destination);
  const int shift = problem.destination_shift(tiles.axes[along]);
  const i64 piece = (problem.transposes ? i64{ITEM_SLOTS} : lanes_of(problem)) * size >> shift;
  const bool loads_runs =
      problem.source != dtype::float64 && tiles.axes[0].source_stride == problem.source.size();
  const bool stores_runs =
      problem.destination != dtype::float64 && tiles.axes[along].destination_stride == size;
  design.args.load = loads_runs ? MOVE_SHIFTED : MOVE_ELEMENTS;
  design.args.store = stores_runs ? MOVE_SHIFTED : MOVE_ELEMENTS;
  design.loads_aligned =
      loads_runs && is_in_pieces(tiles, 0, &block_axis::source_stride,
                                 problem.source_shift(tiles.axes[0]), VECTOR_BYTES);
  if (is_aligned && stores_runs &&
      is_in_pieces(tiles, along, &block_axis::destination_stride, shift, piece))
    design.args.store = MOVE_ALIGNED;
}

/// Otherwise the slots of an item lie along a row.
bool items_go_down(const quantize_problem& problem, const tiling& tiles) {
  return problem.transposes || tiles.rows() % ITEM_SLOTS == 0 ||
         tiles.rows() > tiles.columns() / 32;
}

void lay_out_shared_memory(const quantize_problem& problem, tile_design& design) {
  const tiling& tiles = design.tiles;
  quantize_args& args = design.args;
  const i64 lanes = lanes_of(problem);
  const bool goes_down = items_go_down(problem, tiles);
  const i64 columns = round_up(tiles.columns(), goes_down ? lanes : lanes * ITEM_SLOTS);
  const i64 rows = round_up(tiles.rows(), goes_down ? ITEM_SLOTS : 1);
  const i64 row_vectors = divide_up(
      columns * staged_size(problem.source) >> problem.source_shift(tiles.axes[0]), VECTOR_BYTES);
  const i64 padding = problem.transposes ? VECTOR_BYTES : 0;
  const i64 layer_bytes = rows * row_vectors * VECTOR_BYTES + rows / ITEM_SLOTS * padding;
  const i64 line_vectors =
      divide_up((problem.transposes ? rows : columns) * staged_size(problem.destination) >>
                    problem.destination_shift(tiles.axes[problem.transposes ? 1 : 0]),
                VECTOR_BYTES);
  const i64 result_layer_bytes =
      args.store == MOVE_ALIGNED
          ? 0
          : (problem.transposes ? columns : rows) * line_vectors * VECTOR_BYTES;
  // The last line's shift reads a vector past its end.
  const i64 scales_smem = tiles.layers * (layer_bytes + result_layer_bytes) + 2 * i64{VECTOR_BYTES};
  const i64 blocks = tiles.blocks_in_tile();
  design.has_fine_scales = tiles.axes[0].blocks_in_tile() > 1 && tiles.axes[0].block % lanes != 0;
  design.shared_bytes = scales_smem + 8 * (blocks + (design.has_fine_scales ? blocks / lanes : 0));
  args.row_vectors = count_of(row_vectors);
  args.row_padding = static_cast<u32>(padding);
  args.layer_bytes = static_cast<u32>(layer_bytes);
  args.line_vectors = count_of(line_vectors);
  args.results_smem = static_cast<u32>(tiles.layers * layer_bytes);
  args.result_layer_bytes = static_cast<u32>(result_layer_bytes);
  args.scales_smem = static_cast<u32>(scales_smem);
}

track_args tracks_for(const quantize_problem& problem, const tiling& tiles, i64 vectors,
                      i64 threads) {
  // A step must pass as many paddings wherever it starts.
  const i64 multiple = problem.transposes ? ITEM_SLOTS : 1;
  const i64 row_step = threads / vectors / multiple * multiple;
  if (row_step == 0)
    return {count_of(threads), static_cast<u32>(tiles.rows() * threads), 0,
            static_cast<u32>(threads), divisor_of(threads)};
  return {count_of(vectors), static_cast<u32>(vectors * row_step), static_cast<u32>(row_step), 0,
          divisor_of(row_step)};
}

measure_args lines_for(const tile_design& design, i64 lanes) {
  const tiled_axis& across = design.tiles.axes[0];
  const tiled_axis& down = design.tiles.axes[1];
  const i64 block_slots = divide_up(across.block_in_tile(), lanes);
  const bool goes_down =
      design.has_fine_scales || down.block_in_tile() >= std::min<i64>(block_slots, 8);
  const i64 rows = goes_down ? down.block_in_tile() : 1;
  const i64 slots = goes_down ? 1 : block_slots;
  const i64 lines_across = divide_up(across.part, lanes) / slots;
  const i64 lines = lines_across * (down.part / rows);
  return {.lines = count_of(lines),
          .lines_across = count_of(lines_across),
          .line_rows = static_cast<u32>(rows),
          .line_slots = static_cast<u32>(slots),
          .subgroup = static_cast<u32>(std::clamp<i64>(design.threads / lines, 1, rows * slots)),
          .swizzle_mask = static_cast<u32>(lowest_bit(slots | 8) - 1)};
}

void share_among_threads(const quantize_problem& problem, const device_traits& traits,
                         tile_design& design) {
  const tiling& tiles = design.tiles;
  quantize_args& args = design.args;
  const i64 lanes = lanes_of(problem);
  const i64 slots = divide_up(tiles.columns(), lanes);
  const i64 wanted =
      divide_up(tiles.layers * tiles.rows() * slots * VECTOR_BYTES, bytes_per_thread);
  design.threads =
      static_cast<int>(std::min<i64>({std::max<i64>(round_up(wanted, WARP_SIZE), 128),
                                      MOST_QUANTIZE_THREADS, traits.max_block_threads}));
  args.tracks = tracks_for(problem, tiles, args.row_vectors.value, design.threads);
  args.measure = lines_for(design, lanes);

  const tiled_axis& down = tiles.axes[1];
  args.block_columns = count_of(tiles.axes[0].block_in_tile());
  args.block_rows = count_of(down.block_in_tile());
  args.blocks_across = count_of(tiles.axes[0].blocks_in_tile());
  args.blocks = static_cast<u32>(tiles.blocks_in_tile());

  const bool goes_down = items_go_down(problem, tiles);
  const i64 items_across = goes_down ? slots : divide_up(slots, ITEM_SLOTS);
  const i64 items_down = goes_down ? divide_up(tiles.rows(), ITEM_SLOTS) : tiles.rows();
  args.fast_items = count_of(problem.transposes ? items_down : items_across);
  args.items = static_cast<u32>(items_across * items_down);
  args.item_row_step = goes_down ? 1 : 0;
  args.item_column_step = goes_down ? 0 : static_cast<u32>(items_across * lanes);
  args.item_shares_scales = goes_down ? down.blocks_in_tile() == 1 || down.block % ITEM_SLOTS == 0
                                      : tiles.axes[0].blocks_in_tile() == 1;
}

/// The largest that leaves room for its neighbours, or else the smallest.
tile_design shrink_to_fit(const quantize_problem& problem, const device_traits& traits,
                          bool is_aligned, bool has_whole_blocks) {
  const i64 lanes = lanes_of(problem);
  const bool is_by_lane = problem.axes[0].blocks() > 1 && problem.axes[0].block % lanes != 0;
  const i64 room =
      std::min(traits.resident_shared_bytes / tiles_resident - 1024, traits.most_shared_bytes);
  tile_wish wish{.elements = std::clamp(problem.element_count() / (tiles_per_sm * traits.sm_count),
                                        smallest_tile, tile_bytes / VECTOR_BYTES * lanes),
                 .columns = problem.transposes ? short_row
                            : is_by_lane       ? 2 * short_row
                                               : long_row,
                 .fewest_columns = SECTOR_BYTES / staged_size(problem.source) *
                                   (problem.widens() && !problem.stored ? 1 : 2),
                 .fewest_rows = problem.transposes
                                    ? SECTOR_BYTES << problem.destination_shift(problem.axes[1])
                                    : 1,
                 .has_whole_blocks = has_whole_blocks};
  for (;; wish.elements /= 2) {
    tile_design design{cut_into_tiles(problem, wish), problem.rule && !has_whole_blocks};
    design.shared_bytes = design.tiles.elements();
    if (design.shared_bytes <= traits.most_shared_bytes) {
      choose_moves(problem, is_aligned, design);
      lay_out_shared_memory(problem, design);
    }
    if (design.shared_bytes <= room || wish.elements < 512) return design;
  }
}

}  // namespace

tile_design design_tiles(const quantize_problem& problem, const device_traits& traits,
                         bool is_aligned) {
  const bool may_fuse =
      problem.rule &&
      std::all_of(problem.axes.begin() + std::min<i64>(std::ssize(problem.axes), MOST_BLOCK_AXES),
                  problem.axes.end(), [](const block_axis& axis) { return axis.block == 1; });
  tile_design design = shrink_to_fit(problem, traits, is_aligned, may_fuse);
  // With one tile on a multiprocessor, memory would idle while it computes.
  if (design.shared_bytes >
      std::min(traits.resident_shared_bytes / 2 - 1024, traits.most_shared_bytes))
    design = shrink_to_fit(problem, traits, is_aligned, false);
  share_among_threads(problem, traits, design);
  return design;
}

}  // namespace restride::detail::gpu
