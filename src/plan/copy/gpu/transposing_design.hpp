#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "plan/copy/gpu/launch_cost.hpp"
#include "plan/copy/gpu/tableless_copy.hpp"

namespace restride::detail::gpu {

/// One way for the transposing kernel to make a copy.
struct transposing_design {
  int row_axes = 1;    ///< The destination's first so many axes number a matrix's rows.
  bool wraps = false;  ///< Whether a tile is whole columns, and one run of the destination.
  std::int64_t width = 0;
  std::int64_t slots_per_line = 0;
  std::int64_t side_by_side =
      0;  ///< Even, and a divisor of the slots that a round takes of a line.
  int rounds = 1;
  bool rounds_go_down = false;  ///< Each takes part of every line; otherwise some whole lines.
  bool fetches_ahead = false;

  [[nodiscard]] launch encode(const tableless_copy& copy) const;
  [[nodiscard]] std::string describe(const tableless_copy& copy) const;
};

/// There are none if the copy is no transposition, or no variant does its conversion.
void for_each_transposing_design(
    const tableless_copy& copy, const device_traits& traits,
    const std::function<void(const transposing_design&, const kernel_work&)>& visit);

}  // namespace restride::detail::gpu
