#pragma once

// Writing copies as the pieces that the batch and indexed kernels read.

#include <cstdint>
#include <span>
#include <vector>

#include "plan/batch/launch_list.hpp"

namespace restride::detail::gpu {

/// Returns the table's offset in `tables`.
std::uint64_t append_bytes(std::vector<std::byte>& tables, std::span<const std::byte> table);

/// The same, for scale and bias in the operation's working type.
std::uint64_t append_channels(std::vector<std::byte>& tables, const element_operation& operation,
                              std::span<const coefficient> channels);

/// A copy on its way to becoming pieces.
struct piece_draft {
  /// A move's unit is narrowed until it is aligned. `source_bits` and `destination_bits` are any
  /// further strides that the kernel will add.
  piece_draft(const placed_copy& copy, std::vector<std::byte>& tables, std::int64_t source_bits = 0,
              std::int64_t destination_bits = 0);

  kernels::piece_args args{};  ///< With no axes yet.
  std::vector<copy_axis> axes;
  int list_axis = -1;
};

struct piece {
  kernels::piece_args args;
  std::int64_t first_entry = 0;  ///< Of the index list.
};

/// One piece, unless there are more axes or elements than a launch can number.
std::vector<piece> cut_into_pieces(const piece_draft& draft, const device_traits& traits);

std::int64_t blocks_for(const kernels::piece_args& args, int threads);

piece_grid grid_for(const kernels::piece_args& args, const device_traits& traits);

}  // namespace restride::detail::gpu
