#pragma once

// Writing copies as the pieces that the batch kernel reads.

#include <cstdint>
#include <vector>

#include "kernels/batch/piece_types.hpp"
#include "plan/common/encoding.hpp"
#include "plan/common/launch.hpp"

namespace restride::detail::gpu {

/// One piece, unless there are more axes or elements than a launch can number. A move's unit is
/// narrowed until it is aligned. Origins count from the views' first elements.
std::vector<kernels::piece_args> cut_into_pieces(const placed_copy& copy,
                                                 const device_traits& traits);

[[nodiscard]] int piece_threads(const device_traits& traits);
[[nodiscard]] std::int64_t blocks_for(const kernels::piece_args& args, int threads);

}  // namespace restride::detail::gpu
