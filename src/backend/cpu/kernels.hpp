#pragma once

// The vector loops, compiled for each SIMD target. Every pointer may have any alignment. Each loop
// reports the bytes that it reads to a `read_ahead`.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "backend/cpu/read_ahead.hpp"
#include "plan/cpu/cpu_plan.hpp"

namespace restride::detail::cpu {

/// The end of a streamed run, held back in the hope that another run fills the rest of its line.
struct unfinished_line {
  std::byte* end = nullptr;
  std::array<std::byte, line_bytes> last_bytes;

  /// Gives up, and writes it through the cache.
  void flush() {
    if (end == nullptr) return;
    const std::size_t held = reinterpret_cast<std::uintptr_t>(end) % line_bytes;
    std::memcpy(end - held, last_bytes.data() + (line_bytes - held), held);
    end = nullptr;
  }
};

/// A strip of a matrix, at least `window_bytes` long both ways.
struct transposition {
  const std::byte* source;  ///< Row `r` at step `s` is element `r` from `source + steps[s].source`.
  const place* steps;
  std::int64_t step_count;
  std::int64_t row_count;
  std::byte* result;
  std::int64_t result_pitch;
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
  /// The rows take these in turn, wrapping round. Each may hold the end of the run before its row,
  /// and afterwards holds the row's own.
  std::span<unfinished_line> lines;
  std::int64_t first_line;
};

struct move_kernels {
  const char* target;
  /// By the base-2 logarithm of the element size. The next three are null without vectors.
  std::array<void (*)(const transposition&, read_ahead&), 4> transpose;
  /// Streams its result. It is null too for the smaller sizes.
  std::array<void (*)(const line_transposition&, read_ahead&), 4> transpose_lines;
  /// `steps` is at least one period. Reads up to the table's reach from the last period's start.
  void (*shuffle)(const shuffle_table& table, const std::byte* source, std::int64_t steps,
                  std::byte* result, read_ahead& ahead);
  /// Packs a run of `bytes` from each of `count` places.
  void (*gather_runs)(const std::byte* source, const place* runs, std::int64_t count,
                      std::int64_t bytes, std::byte* result, read_ahead& ahead);
  /// Writes whole lines past the cache. Other threads see them after `finish_streaming`.
  void (*stream)(const streamed_rows& rows, read_ahead& ahead);
  void (*finish_streaming)();
};

/// Those of the best target that this processor has.
const move_kernels& best_move_kernels();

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
                             const row_coefficients& coefficients, read_ahead& ahead);

/// Null if the best target has no vector kernel for this conversion.
cast_kernel best_cast_kernel(const element_operation& operation);

}  // namespace restride::detail::cpu
