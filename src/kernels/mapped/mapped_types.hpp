#pragma once

// The arguments of the kernels of mapped copies, as the host and CUDA see them.

#include "kernels/common/types.hpp"

namespace restride::detail::kernels {

#include "kernels/mapped/mapped_args.h"

static_assert(sizeof(mapped_args) + 7 * sizeof(void*) <= 4096, "CUDA allows no more");

inline constexpr int slot_kernel_threads = 128;
inline constexpr int most_slot_kernel_threads = 1024;  ///< With SOURCES_IN_TABLE.
inline constexpr int repeats_kernel_threads = 512;

/// The slots of one thread of the slot kernel.
inline constexpr int slot_kernel_iterations = 4;

/// The rows of which a thread of the row kernel moves an element at a time.
inline constexpr int row_kernel_lanes = 8;
/// Of its moves.
inline constexpr int widest_row_unit = 4;

}  // namespace restride::detail::kernels
