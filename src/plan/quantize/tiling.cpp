#include "plan/quantize/tiling.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include <fmt/core.h>

namespace restride::detail {
namespace {

using i64 = std::int64_t;

/// A multiple of `step`, near `wanted`, that cuts `extent` into pieces of about one size.
i64 even_piece(i64 extent, i64 wanted, i64 step) {
  const i64 pieces = divide_up(extent, std::max(wanted / step, i64{1}) * step);
  return std::min(round_up(divide_up(extent, pieces), step), extent);
}

/// Parts start at multiples of `vector` where the block allows it.
void cut(tiled_axis& axis, i64 wanted, i64 vector, bool has_whole_blocks) {
  if (axis.block > wanted && !has_whole_blocks) {
    axis.group = axis.block;
    axis.part = even_piece(axis.block, wanted, vector);
    return;
  }
  i64 step = axis.block;
  while (step % vector != 0 && 2 * step <= std::max(wanted, vector)) step *= 2;
  axis.group = axis.part = round_up(even_piece(axis.extent, wanted, step), axis.block);
}

}  // namespace

i64 tiling::tile_count() const {
  i64 count = 1;
  for (const tiled_axis& axis : axes) count *= axis.groups() * axis.parts();
  return count / layers;
}

std::string tiling::describe() const {
  return fmt::format("{} tiles of {} x {} x {} elements", tile_count(), layers, rows(), columns());
}

tiling cut_into_tiles(const quantize_problem& problem, const tile_wish& wish) {
  tiling tiles;
  for (const block_axis& axis : problem.axes) {
    tiles.axes.push_back({axis, axis.block, 1, tiles.block_count});
    tiles.block_count *= axis.blocks();
    if (wish.has_whole_blocks && tiles.axes.size() > 2) tiles.layers *= axis.block;
  }
  tiled_axis& columns = tiles.axes[0];
  tiled_axis& rows = tiles.axes[1];
  const i64 plane = wish.elements / tiles.layers;
  const i64 fewest_rows =
      std::min(std::max(wish.fewest_rows, wish.has_whole_blocks ? rows.block : 1), rows.extent);
  const i64 wanted = std::min(std::max(wish.columns, plane / rows.extent), plane / fewest_rows);
  // Whole lines of bytes, where there is room for them.
  const auto vector_for = [](i64 length) { return length >= 128 ? 64 : 16; };
  cut(columns, std::max(wanted, wish.fewest_columns), vector_for(wanted), wish.has_whole_blocks);
  const i64 wanted_rows = std::max(plane / columns.part, fewest_rows);
  cut(rows, wanted_rows,
      problem.transposes ? vector_for(wanted_rows)
      : wanted_rows >= 8 ? 4
                         : 1,
      wish.has_whole_blocks);
  tiles.order.resize(tiles.axes.size());
  std::iota(tiles.order.begin(), tiles.order.end(), 0);
  std::ranges::stable_sort(tiles.order, {},
                           [&](int i) { return std::abs(tiles.axes[i].source_stride); });
  return tiles;
}

}  // namespace restride::detail
