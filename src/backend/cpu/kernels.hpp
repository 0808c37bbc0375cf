#pragma once

// The vector loops, compiled for each SIMD target. Every pointer may have any alignment.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "backend/cpu/partial_lines.hpp"
#include "backend/cpu/read_ahead.hpp"
#include "plan/copy/cpu/cpu_plan.hpp"

namespace restride::detail::cpu {

/// Lines that are a multiple of this apart share a few sets of the first cache.
inline constexpr std::int64_t crowding_pitch = 1024;

/// A strip of a matrix of cells. A `square` is as many cells each way as a window can hold, once
/// their size is rounded up to a power of two.
///
/// With fewer rows than a square, or cells that needed rounding, a window is read from the start of
/// any cell. With fewer steps, a window is written from the start of each row, in the rows' order.
struct transposition {
  const std::byte* source;  ///< Row `r` at step `s` is cell `r` from `source + steps[s].source`.
  const place* steps;
  std::int64_t step_count;
  std::int64_t row_count;
  std::byte* result;
  std::int64_t result_pitch;
  std::int64_t cell_bytes = 0;  ///< Only needed if it is not a power of two.
  bool is_destination = false;  ///< Otherwise the result is a buffer in the first cache.
};

/// The same, for whole lines of the destination. It needs at least `window_bytes` of rows.
struct line_transposition {
  const std::byte* source;
  const place* steps;
  std::int64_t step_count;
  const place* rows;
  std::int64_t row_count;
  std::byte* destination;  ///< Row `r` starts at the line `destination + rows[r].destination`.
};

/// Rows of equal length on their way to memory.
struct streamed_rows {
  const std::byte* source;
  std::int64_t pitch;
  std::byte* destination;  ///< Row `r` goes to `destination + places[r].destination`.
  const place* places;
  std::int64_t count;
  std::int64_t bytes;
  std::int64_t cells;  ///< In a row. They are reported to the `read_ahead`.
  /// The rows take these in turn, wrapping round. Each may hold the end of the run before its row,
  /// and afterwards holds the row's own.
  std::span<unfinished_line> lines;
  std::int64_t first_line;
};

/// Reports its elements to the `read_ahead`.
using transpose_kernel = void (*)(const transposition&, read_ahead&);

/// `steps` is at least one period. Reads up to the table's reach from the last period's start.
using shuffle_kernel = void (*)(const shuffle_table& table, const std::byte* source,
                                std::int64_t steps, std::byte* result);

struct move_kernels {
  const char* target;
  /// By the base-2 logarithm of the cell's size. The next four give null without vectors.
  std::array<transpose_kernel, 5> transpose;
  /// The same for cells that are smaller than that power of two.
  std::array<transpose_kernel, 5> transpose_padded;
  /// Streams its result, and so reports each element twice.
  std::array<void (*)(const line_transposition&, read_ahead&), 4> transpose_lines;
  shuffle_kernel (*shuffle_for)(const shuffle_table& table);
  /// Packs a run of `bytes` from each of `count` places.
  void (*gather_runs)(const std::byte* source, const place* runs, std::int64_t count,
                      std::int64_t bytes, std::byte* result);
  /// Moves `count` runs of `bytes`, which are evenly spaced on both sides.
  void (*move_runs)(const std::byte* source, std::int64_t source_stride, std::byte* destination,
                    std::int64_t destination_stride, std::int64_t count, std::int64_t bytes);
  /// These write whole lines past the cache. Other threads see them after `finish_streaming`. Up to
  /// a line is read on either side of each run.
  void (*stream_run)(const std::byte* source, std::byte* destination, std::int64_t bytes,
                     unfinished_line& line);
  void (*stream_rows)(const streamed_rows& rows, read_ahead& ahead);
  /// Slower, and reads only the run.
  void (*stream_run_exactly)(const std::byte* source, std::byte* destination, std::int64_t bytes,
                             unfinished_line& line);
  void (*finish_streaming)();
};

/// Those of the best target that this processor has.
RESTRIDE_EXPORT const move_kernels& best_move_kernels();

/// Scale and bias for a row.
struct row_coefficients {
  coefficient uniform;
  /// Null, or a value for each element, in the operation's working type.
  const void* scales = nullptr;
  const void* biases = nullptr;
};

inline constexpr std::int64_t cast_block = 32;

/// Casts `count` contiguous elements. A vector kernel needs at least `cast_block` of them.
using cast_kernel = void (*)(const element_operation& operation, const std::byte* source,
                             std::byte* result, std::int64_t count,
                             const row_coefficients& coefficients);

/// Null if the best target has no vector kernel for this conversion.
cast_kernel best_cast_kernel(const element_operation& operation);

/// The same for elements `stride` bytes apart, of which any four lie in one window. Reads up to a
/// window past the start of the last.
using picking_cast_kernel = void (*)(const element_operation& operation, const std::byte* source,
                                     std::int64_t stride, std::byte* result, std::int64_t count,
                                     const coefficient& uniform);

/// For a plan whose cast is `cast_stage::picking`. Null if the best target has none.
picking_cast_kernel best_picking_cast_kernel(const element_operation& operation);

}  // namespace restride::detail::cpu
