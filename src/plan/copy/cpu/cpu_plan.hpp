#pragma once

// How the CPU runs a copy.
//
// The axes are dealt into four lists. A `cell` is a few elements that stay together. Cells follow
// each other along the `steps`, which makes a row of the destination. `rows` and then `outer` hold
// the other axes. Each list counts as one long axis, so any permutation becomes a batch of matrices
// whose rows and columns are both long in memory, however short the single axes are.
//
// A tile is a range of steps by a range of rows. While one tile's source is prefetched, the tile
// before it is gathered into the destination's order in the level-1 cache, cast there, and written
// out. These three take turns a kilobyte or two at a time, which keeps reads and writes in flight
// together: a piece of one row, or a strip of short ones.
//
// Memory is quicker to scatter to than to gather from, so tiles follow the source across a band of
// rows before they move on along the steps. The part of a cache line that one leaves unfinished in
// the destination is held back until the tile beside it finishes it.

#include <cstdint>
#include <string>
#include <vector>

#include "plan/common/copy_problem.hpp"
#include "plan/copy/cpu/places.hpp"
#include "plan/copy/cpu/shuffle_table.hpp"

namespace restride::detail::cpu {

inline constexpr std::int64_t line_bytes = 64;

struct cpu_traits {
  /// A destination of this many bytes would not stay in the cache, and so bypasses it.
  std::int64_t streaming_bytes = std::int64_t{16} << 20;
  /// A source of this many bytes is not in a core's own cache.
  std::int64_t prefetching_bytes = std::int64_t{512} << 10;
};

/// How the source of a row is brought into the destination's order.
enum class gather_kind : std::uint8_t {
  none,       ///< It is in that order already.
  transpose,  ///< A cell is one element, and neighbouring rows are neighbours in the source.
  shuffle,    ///< By `cpu_plan::shuffle`.
  weave,      ///< The same within a row: the steps are neighbours, and a cell has many elements.
  runs,       ///< A cell is contiguous in the source.
  elements,   ///< One at a time.
};

/// When a conversion happens. The last two need even steps that keep their scale and bias.
enum class cast_stage : std::uint8_t {
  after_gather,
  /// A narrowing weave casts each element of the cell along the steps, into planes `plane_pitch`
  /// bytes apart. The shuffle reads those, and so has fewer bytes to move.
  planes_first,
  /// Small integers a few bytes apart are picked straight into the lanes of a cast to floats.
  picking,
};

/// The direction in which a tile's source is close enough to be prefetched as ranges of bytes.
enum class prefetch_kind : std::uint8_t { none, along_rows, along_steps, each_cell };

struct cpu_plan {
  element_operation operation;
  /// Innermost first. Rows may run backwards in the destination, and in the table of channels.
  std::vector<copy_axis> cell, steps, rows, outer;
  place origin{};  ///< Of index zero of those, from index zero of the problem's axes.
  std::vector<place> cell_places;  ///< Of each element; only the first where a cell is one run.
  std::int64_t cell_elements = 1;
  std::int64_t step_count = 1;
  std::int64_t row_count = 1;

  gather_kind gather = gather_kind::none;
  shuffle_table shuffle;
  cast_stage cast = cast_stage::after_gather;
  std::int64_t plane_pitch = 0;
  /// Whether `steps` is one axis, whose places need no table.
  bool even_steps = false;
  /// Whether a row is contiguous in the destination. If not, the steps are even.
  bool dense_rows = true;
  /// Row `r + row_period` usually starts where row `r` ends. 0 if none does.
  std::int64_t row_period = 0;

  std::int64_t tile_steps = 1;
  std::int64_t tile_rows = 1;
  std::int64_t band_tiles = 1;
  std::int64_t strip_rows = 1;
  std::int64_t piece_steps = 1;  ///< The last piece of a row also takes a shorter remainder.

  prefetch_kind prefetch = prefetch_kind::none;
  std::vector<byte_range> cell_ranges;  ///< The source of a cell, with small gaps closed.
  bool streams = false;
  /// Whether the rows are streamed and all start at the same place in a line, as do the tiles.
  bool rows_share_alignment = false;
  /// Whether whole lines may be streamed straight from a transposition's registers.
  bool streams_from_registers = false;

  [[nodiscard]] std::int64_t cell_source_bytes() const {
    return cell_elements * operation.source.size();
  }
  [[nodiscard]] std::int64_t cell_destination_bytes() const {
    return cell_elements * operation.destination.size();
  }
  [[nodiscard]] bool gathers_cast() const { return cast != cast_stage::after_gather; }
  [[nodiscard]] std::int64_t cell_gathered_bytes() const {
    return gathers_cast() ? cell_destination_bytes() : cell_source_bytes();
  }
  /// With the steps that moving its end to a line boundary may add.
  [[nodiscard]] std::int64_t most_tile_steps() const {
    return tile_steps + (rows_share_alignment ? line_bytes / cell_destination_bytes() : 0);
  }
  [[nodiscard]] std::int64_t most_piece_steps() const { return piece_steps + piece_steps / 2; }
  [[nodiscard]] std::int64_t tile_count() const {
    return divide_up(step_count, tile_steps) * divide_up(row_count, tile_rows) * count_of(outer);
  }
};

cpu_plan plan_cpu_copy(const copy_problem& problem, const cpu_traits& traits);

std::string describe(const cpu_plan& plan);

}  // namespace restride::detail::cpu
