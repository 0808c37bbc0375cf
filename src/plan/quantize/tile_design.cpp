#include "plan/quantize/tile_design.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "plan/common/encoding.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

i64 knob(const char* name, i64 usual) {
  const char* v = std::getenv(name);
  return v ? std::atol(v) : usual;
}  // TUNING

// These were measured on an H100, with bench/quantize.py.
#define tile_bytes knob("Q_BYTES", 32768)  // Of the wide type.
#define bytes_per_thread knob("Q_THREAD", 128)
#define long_row knob("Q_LONG", 2048)
#define short_row knob("Q_SHORT", 128)
constexpr i64 smallest_tile = 2048;
constexpr i64 tiles_per_unit = 6;
// Beyond this share of a unit's shared memory, tiles shrink.
#define tiles_resident knob("Q_RESIDENT", 4)

known_count count_of(i64 value) {
  return {static_cast<u32>(value), divisor_of(value)};
}

/// float64 is float32 in shared memory.
i64 staged_size(dtype type) {
  return std::min<i64>(type.size(), 4);
}

i64 lanes_of(const quantize_problem& problem) {
  return VECTOR_BYTES / staged_size(problem.widens() ? problem.destination : problem.source);
}

/// Whether every line of every tile is whole pieces of `bytes`, and starts at a multiple of that.
bool is_in_pieces(const tiling& tiles, int along, i64 block_axis::* stride, i64 bytes) {
  const tiled_axis& line = tiles.axes[along];
  i64 bits = (line.extent | line.group | line.part) * (line.*stride);
  for (const tiled_axis& axis : tiles.axes) bits |= &axis == &line ? 0 : axis.*stride;
  return bits % bytes == 0;
}

void choose_moves(const quantize_problem& problem, bool is_aligned, tile_design& design) {
  const tiling& tiles = design.tiles;
  const int along = problem.transposes ? 1 : 0;
  const i64 size = staged_size(problem.destination);
  const i64 piece = (problem.transposes ? i64{TURNED_ROWS} : lanes_of(problem)) * size;
  const bool loads_runs =
      problem.source != dtype::float64 && tiles.axes[0].source_stride == problem.source.size();
  const bool stores_runs =
      problem.destination != dtype::float64 && tiles.axes[along].destination_stride == size;
  design.args.load = loads_runs ? MOVE_SHIFTED : MOVE_ELEMENTS;
  design.args.store = stores_runs ? MOVE_SHIFTED : MOVE_ELEMENTS;
  design.loads_aligned =
      loads_runs && is_in_pieces(tiles, 0, &block_axis::source_stride, VECTOR_BYTES);
  if (is_aligned && stores_runs &&
      is_in_pieces(tiles, along, &block_axis::destination_stride, piece))
    design.args.store = MOVE_ALIGNED;
}

void lay_out_shared_memory(const quantize_problem& problem, tile_design& design) {
  const tiling& tiles = design.tiles;
  quantize_args& args = design.args;
  const i64 lanes = lanes_of(problem);
  const i64 columns = round_up(tiles.columns(), lanes);
  const i64 rows = round_up(tiles.rows(), problem.transposes ? TURNED_ROWS : 1);
  const i64 row_vectors = divide_up(columns * staged_size(problem.source), VECTOR_BYTES);
  const i64 padding = problem.transposes ? VECTOR_BYTES : 0;
  const i64 layer_bytes = rows * row_vectors * VECTOR_BYTES + rows / TURNED_ROWS * padding;
  const i64 line_vectors = divide_up(
      (problem.transposes ? rows : columns) * staged_size(problem.destination), VECTOR_BYTES);
  const i64 result_layer_bytes =
      args.store == MOVE_ALIGNED
          ? 0
          : (problem.transposes ? columns : rows) * line_vectors * VECTOR_BYTES;
  // The last line's shift reads a vector past its end.
  const i64 scales_cell = tiles.layers * (layer_bytes + result_layer_bytes) + VECTOR_BYTES;
  const i64 blocks = tiles.blocks_in_tile();
  design.scales_by_lane = tiles.axes[0].blocks_in_tile() > 1 && tiles.axes[0].block % lanes != 0;
  design.shared_bytes = scales_cell + 8 * (blocks + (design.scales_by_lane ? blocks / lanes : 0));
  args.row_vectors = count_of(row_vectors);
  args.row_padding = static_cast<u32>(padding);
  args.layer_bytes = static_cast<u32>(layer_bytes);
  args.line_vectors = count_of(line_vectors + 1);
  args.results_cell = static_cast<u32>(tiles.layers * layer_bytes);
  args.result_layer_bytes = static_cast<u32>(result_layer_bytes);
  args.scales_cell = static_cast<u32>(scales_cell);
}

void share_among_threads(const quantize_problem& problem, const device_traits& traits,
                         tile_design& design) {
  const tiling& tiles = design.tiles;
  quantize_args& args = design.args;
  const i64 lanes = lanes_of(problem);
  const i64 slots = divide_up(tiles.columns(), lanes);
  const i64 wanted =
      divide_up(tiles.layers * tiles.rows() * slots * VECTOR_BYTES, bytes_per_thread);
  const i64 threads = std::min<i64>({std::max<i64>(round_up(wanted, WARP_LANES), 128),
                                     MOST_QUANTIZE_THREADS, traits.max_block_threads});
  design.threads = static_cast<int>(threads);

  const i64 item_rows = problem.transposes
                            ? i64{TURNED_ROWS}
                            : divide_up(tiles.rows(), std::max<i64>(threads / slots, 1));
  const i64 row_sets = divide_up(tiles.rows(), item_rows);
  args.item_rows = static_cast<u32>(item_rows);
  args.fast_items = count_of(problem.transposes ? row_sets : slots);
  args.items = static_cast<u32>(row_sets * slots);

  const tiled_axis& across = tiles.axes[0];
  const tiled_axis& down = tiles.axes[1];
  args.block_columns = count_of(across.block_in_tile());
  args.block_rows = count_of(down.block_in_tile());
  args.blocks_across = count_of(across.blocks_in_tile());
  args.blocks = static_cast<u32>(tiles.blocks_in_tile());

  const i64 slots_across = design.scales_by_lane ? 1 : divide_up(across.block_in_tile(), lanes);
  const i64 units = slots / slots_across * down.blocks_in_tile();
  const i64 unit_slots = slots_across * down.block_in_tile();
  args.measure = {
      .units = count_of(units),
      .units_across = count_of(slots / slots_across),
      .slots_across = count_of(slots_across),
      .slots = static_cast<u32>(unit_slots),
      .team = static_cast<u32>(std::clamp<i64>(threads / units, 1, unit_slots)),
      .turn_mask = std::bit_floor(static_cast<u32>(std::min<i64>(slots_across, 8))) - 1};
}

/// The largest that leaves room for its neighbours, or else the smallest.
tile_design shrink_to_fit(const quantize_problem& problem, const device_traits& traits,
                          bool is_aligned, bool has_whole_blocks) {
  const i64 lanes = lanes_of(problem);
  const bool is_by_lane = problem.axes[0].blocks() > 1 && problem.axes[0].block % lanes != 0;
  const i64 room =
      std::min(traits.resident_shared_bytes / tiles_resident - 1024, traits.most_shared_bytes);
  tile_wish wish{
      .elements = std::clamp(problem.element_count() / (tiles_per_unit * traits.compute_units),
                             smallest_tile, tile_bytes / VECTOR_BYTES * lanes),
      .columns = problem.transposes ? short_row
                 : is_by_lane       ? 2 * short_row
                                    : long_row,
      .fewest_columns = SECTOR_BYTES / staged_size(problem.source) * (problem.widens() ? 1 : 2),
      .fewest_rows = problem.transposes ? SECTOR_BYTES : 1,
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
  // With one tile on a unit, memory would idle while it computes.
  if (design.shared_bytes >
      std::min(traits.resident_shared_bytes / 2 - 1024, traits.most_shared_bytes))
    design = shrink_to_fit(problem, traits, is_aligned, false);
  share_among_threads(problem, traits, design);
  return design;
}

}  // namespace restride::detail::gpu
