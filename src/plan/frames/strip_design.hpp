#pragma once

// The shape of the strip kernel's blocks, which kernels/frames/strip_resize.h describes.

#include <optional>
#include <span>

#include "plan/frames/resize_problem.hpp"

namespace restride::detail::gpu {

struct strip_design {
  kernels::frame_args args;  ///< Only the strip kernel's own are set.
  int threads;
  std::int64_t shared_bytes;
};

/// One design for all of `jobs`, unless their taps do not fit shared memory.
[[nodiscard]] std::optional<strip_design> design_strips(const resize_problem& problem,
                                                        std::span<const resize_job> jobs,
                                                        const device_traits& traits);

/// From one of a job's staged rows to the next, in bytes.
[[nodiscard]] std::int64_t staged_pitch(const kernels::frame_job& job,
                                        const kernels::frame_args& args);

}  // namespace restride::detail::gpu
