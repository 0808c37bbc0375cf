#pragma once

// How the CPU runs a copy.
//
// The axes are dealt into four lists. A `cell` is a few elements that stay together. Cells follow
// each other along the `steps`, which makes a row of the destination. `rows` and then `outer` hold
// the other axes. Each list counts as one long axis, so any permutation becomes a batch of matrices
// whose rows and columns are both long in memory, however short the single axes are. Where the
// source has gaps, or an axis of the steps lies between those of the rows, the rows are contiguous
// only in `segments`.
//
// A tile is a range of steps by a range of rows. While one tile's source is prefetched, the tile
// before it is gathered into the destination's order in the level-1 cache, cast there, and written
// out. These three take turns a kilobyte or two at a time, which keeps reads and writes in flight
// together: a piece of one row, or a strip of short ones.
//
// Memory is quicker to scatter to than to gather from, so tiles follow the source across a band of
// rows before they move on along the steps. The part of a cache line that one leaves unfinished in
// the destination is held back until the tile beside it finishes it.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "plan/common/copy_problem.hpp"
#include "plan/copy/cpu/places.hpp"
#include "plan/copy/cpu/shuffle_table.hpp"

namespace restride::detail::cpu {

inline constexpr std::int64_t line_bytes = 64;
/// Runs this long are written from where they are, without gathering.
inline constexpr std::int64_t shortest_direct_run = 256;

/// The room that a cell takes in a vector while it is transposed.
[[nodiscard]] inline std::int64_t lane_bytes(std::int64_t cell_bytes) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(cell_bytes)));
}

struct cpu_traits {
  /// A destination of this many bytes would not stay in the cache, and so bypasses it.
  std::int64_t streaming_bytes = std::int64_t{16} << 20;
  /// A source of this many bytes is not in a core's own cache.
  std::int64_t prefetching_bytes = std::int64_t{512} << 10;
  /// Whether reading many runs of the source at once costs more than streaming short ones. A
  /// transpose loses up to half its speed by the first on Sapphire Rapids, and the second on Zen 3.
  bool prefers_narrow_tiles = false;
};

/// How the source of a row is brought into the destination's order.
enum class gather_kind : std::uint8_t {
  none,       ///< It is in that order already.
  transpose,  ///< A cell is a run of at most 16 bytes, and a segment has several rows.
  shuffle,    ///< By `cpu_plan::shuffle`.
  runs,       ///< One run of the source at a time, however short.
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

struct cpu_plan {
  element_operation operation;
  /// Innermost first. Rows may run backwards in the destination, and in the table of channels.
  std::vector<copy_axis> cell, steps, rows, outer;
  place origin{};  ///< Of index zero of those, from index zero of the problem's axes.
  std::vector<place> cell_places;  ///< Of each element; only the first where a cell is one run.
  std::int64_t cell_elements = 1;
  std::int64_t step_count = 1;
  std::int64_t row_count = 1;
  /// With even steps, how many elements of a cell at a time are contiguous on each side.
  std::int64_t source_run_elements = 1;
  std::int64_t destination_run_elements = 1;
  /// The rows come in segments of this many, whose cells are neighbours in the source.
  std::int64_t segment_rows = 1;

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
  /// Whether the rows along the first axis do so, and are short enough to be written as one.
  bool joins_rows = false;

  std::int64_t tile_steps = 1;
  std::int64_t tile_rows = 1;
  std::int64_t band_tiles = 1;
  std::int64_t strip_rows = 1;
  std::int64_t piece_steps = 1;  ///< The last piece of a row also takes a shorter remainder.

  bool prefetches = false;
  /// Steps that are `near_step_period` apart in the list, and within `near_step_bytes` in the
  /// source, are prefetched as one range.
  std::int64_t near_step_period = 1;
  std::int64_t near_step_bytes = 0;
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
  /// A transposition's last strip takes in a remainder that is too narrow for a vector.
  [[nodiscard]] std::int64_t most_strip_rows() const {
    const bool has_remainder = gather == gather_kind::transpose && segment_rows > strip_rows;
    return std::min(tile_rows,
                    strip_rows + (has_remainder ? window_bytes / cell_source_bytes() : 0));
  }
  /// Whether each row is a call to memcpy.
  [[nodiscard]] bool moves_rows() const {
    return operation.is_move() && gather == gather_kind::none && dense_rows && !streams;
  }
  /// Whether each cell is one run on both sides, and goes straight from one to the other.
  [[nodiscard]] bool moves_runs() const {
    return operation.is_move() && even_steps && !streams && source_run_elements == cell_elements &&
           destination_run_elements == cell_elements &&
           (gather == gather_kind::runs || (gather == gather_kind::none && !dense_rows));
  }
  [[nodiscard]] std::int64_t tile_count() const {
    return divide_up(step_count, tile_steps) * divide_up(row_count, tile_rows) * count_of(outer);
  }

  [[nodiscard]] auto owners() const {
    return std::tie(cell, steps, rows, outer, cell_places, shuffle.windows, cell_ranges);
  }
};

cpu_plan plan_cpu_copy(const copy_problem& problem, const cpu_traits& traits);

std::string describe(const cpu_plan& plan);

}  // namespace restride::detail::cpu
