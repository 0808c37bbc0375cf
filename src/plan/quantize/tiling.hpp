#pragma once

// Cuts a `quantize_problem` into tiles, for a GPU or the CPU. Along each axis a tile holds whole
// blocks, or else lies within one.

#include <cstdint>
#include <string>
#include <vector>

#include "plan/quantize/quantize_problem.hpp"

namespace restride::detail {

/// An axis is cut into groups, and each group into parts. A group of several parts is one block.
struct tiled_axis : block_axis {
  std::int64_t group = 1;
  std::int64_t part = 1;
  std::int64_t maxima_stride = 0;  ///< In a dense array with an entry for each block.

  [[nodiscard]] std::int64_t groups() const { return divide_up(extent, group); }
  [[nodiscard]] std::int64_t parts() const { return divide_up(group, part); }
  [[nodiscard]] std::int64_t blocks_in_tile() const { return divide_up(group, block); }
  [[nodiscard]] std::int64_t block_in_tile() const { return std::min(block, part); }
};

struct tile_wish {
  std::int64_t elements;
  std::int64_t columns;  ///< Unless there are too few rows to make up the elements.
  std::int64_t fewest_columns;
  std::int64_t fewest_rows;
  bool has_whole_blocks;
};

struct tiling {
  std::vector<tiled_axis> axes;
  /// A tile of whole blocks has a layer for each part of the axes after the first two. Otherwise
  /// each of those is a tile of its own.
  std::int64_t layers = 1;
  std::int64_t block_count = 1;
  std::vector<int> order{};  ///< Of the axes, in which tiles follow the source.

  [[nodiscard]] std::int64_t columns() const { return axes[0].part; }
  [[nodiscard]] std::int64_t rows() const { return axes[1].part; }
  [[nodiscard]] std::int64_t elements() const { return layers * rows() * columns(); }
  [[nodiscard]] std::int64_t blocks_in_tile() const {
    return axes[0].blocks_in_tile() * axes[1].blocks_in_tile();
  }
  [[nodiscard]] std::int64_t tile_count() const;
  [[nodiscard]] std::string describe() const;

  [[nodiscard]] auto owners() const { return std::tie(axes, order); }
};

tiling cut_into_tiles(const quantize_problem& problem, const tile_wish& wish);

}  // namespace restride::detail
