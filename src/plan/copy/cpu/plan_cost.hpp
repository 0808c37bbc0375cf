#pragma once

// Which way to run a copy is the quicker. A cost is the time for 16 bytes of the source, in units
// of one shuffled window.

#include <cstdint>

#include "plan/copy/cpu/cpu_plan.hpp"

namespace restride::detail::cpu {

/// Steps that are no further apart than this use most of the lines that they pass.
inline constexpr std::int64_t near_stride = 2 * line_bytes;

/// For a plan whose steps are listed.
double cost_of_matrix(const cpu_plan& plan);

/// For a plan with even steps. `side` is the shorter of the matrix that the same copy would make.
double cost_of_shuffling(const cpu_plan& plan, std::int64_t side);

/// Whether a matrix spends much of its time on starting runs of the destination.
bool writes_short_runs(const cpu_plan& plan);

/// For a plan whose rows all start at the same place in a line.
bool can_stream_from_registers(const cpu_plan& plan);

}  // namespace restride::detail::cpu
