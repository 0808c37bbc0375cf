#pragma once

// Writing copies as the pieces that the batch and indexed kernels read.

#include <cstdint>
#include <vector>

#include "kernels/batch/piece_types.hpp"
#include "plan/common/encoding.hpp"
#include "plan/common/launch.hpp"

namespace restride::detail::gpu {

/// A copy on its way to becoming pieces.
struct piece_draft {
  /// A move's unit is narrowed until it is aligned. `source_bits` and `destination_bits` are any
  /// further strides that the kernel will add.
  explicit piece_draft(const placed_copy& copy, std::int64_t source_bits = 0,
                       std::int64_t destination_bits = 0);

  kernels::piece_args
      args{};  ///< With no axes yet. Its origins count from the views' first elements.
  std::vector<copy_axis> axes;
  int list_axis = -1;
};

struct piece {
  kernels::piece_args args;
  std::int64_t first_entry = 0;  ///< Of the index list.
};

/// One piece, unless there are more axes or elements than a launch can number.
std::vector<piece> cut_into_pieces(const piece_draft& draft, const device_traits& traits);

[[nodiscard]] int piece_threads(const device_traits& traits);
[[nodiscard]] std::int64_t blocks_for(const kernels::piece_args& args, int threads);

/// `family` is the batch kernel's or the indexed one's.
[[nodiscard]] inline kernel_id piece_kernel(kernel_family family, bool converts) {
  return {family, converts ? kernels::CONVERSION_WIDE : kernels::CONVERSION_NONE};
}

}  // namespace restride::detail::gpu
