#pragma once

// A rough time for a launch of any size, by which a planner chooses among kernels. A small launch
// is bound by one thread's chain of loads and instructions, and a large one by the memory or by all
// its instructions together.

#include <cmath>

#include "kernels/common/types.hpp"
#include "plan/common/traits.hpp"
#include "plan/profile/gpu.hpp"

namespace restride::detail::gpu {

struct launch_outline {
  double bytes;  ///< Read and written.
  double threads;
  double instructions;  ///< Of each thread.
  double waits = 1;     ///< Loads of one thread that wait for each other.
};

[[nodiscard]] inline double estimated_clocks(const launch_outline& work,
                                             const device_traits& traits) {
  const double memory = work.bytes / traits.bytes_per_clock;
  const double issue =
      work.threads * work.instructions / (double{kernels::WARP_SIZE} * tuning::sustained_per_clock);
  return work.waits * tuning::load_clocks + work.instructions * tuning::instruction_clocks +
         std::hypot(memory, issue) / traits.sm_count;
}

}  // namespace restride::detail::gpu
