#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "plan/copy/gpu/launch_cost.hpp"
#include "plan/copy/gpu/matrix_form.hpp"
#include "plan/copy/gpu/tableless_copy.hpp"

namespace restride::detail::gpu {

/// One way for the transposing kernel to make a copy.
struct transposing_design {
  int row_axes = 1;    ///< The destination's first so many axes number a matrix's rows.
  bool wraps = false;  ///< Whether a tile is whole columns, and one run of the destination.
  std::int64_t width = 0;
  std::int64_t slots_per_line = 0;
  /// Even, and a divisor of the slots that an iteration takes of a line.
  std::int64_t side_by_side = 0;
  int iterations = 1;
  bool iterations_go_down = false;  ///< Each takes part of every line; otherwise some whole lines.
  bool strips_run_across = false;   ///< The order of a matrix's tiles; otherwise they run down.
  bool fetches_ahead = false;

  [[nodiscard]] launch encode(const tableless_copy& copy) const;
  [[nodiscard]] std::string describe(const tableless_copy& copy) const;
};

/// What follows from a design. tableless_args.h explains the names.
struct transposing_tile {
  transposing_tile(const tableless_copy& copy, const matrix_form& form,
                   const transposing_design& design);

  std::int64_t source_alignment;
  std::int64_t destination_alignment;
  std::int64_t tiles_down = 1;
  std::int64_t tiles_across;
  std::int64_t blocks;
  std::int64_t height;
  std::int64_t rows_above = 0;
  std::int64_t rows;  ///< The most that a tile reads.
  std::int64_t lines;
  std::int64_t lines_at_once;
  std::int64_t storing_threads;
  std::int64_t threads;
  bool is_one_run;
  std::int64_t runs;
  std::int64_t run_bytes;
  std::int64_t windows_per_run;
  std::int64_t pitch;
  std::int64_t carry_period = 0;
  std::int64_t carry_skew = 0;  ///< Bytes left out at each carry, to keep the rows' alignment.
  std::int64_t margin;
  std::int64_t shared_bytes;
};

/// There are none if the copy is no transposition, or no variant does its conversion.
void for_each_transposing_design(
    const tableless_copy& copy, const device_traits& traits,
    const std::function<void(const transposing_design&, const kernel_work&)>& visit);

}  // namespace restride::detail::gpu
