#pragma once

// The kernels' argument structures, as the host and CUDA see them.

#include <algorithm>
#include <cstdint>

namespace restride::detail::kernels {

using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

#include "kernels/common/copy_args.h"
#include "kernels/copy/tableless_args.h"

static_assert(sizeof(copy_args) + 5 * sizeof(void*) <= 1024, "OpenCL guarantees no more");

static_assert(sizeof(transposing_args) + 4 * sizeof(void*) <= 1024, "Likewise");

/// The slots that a thread of the direct kernel has room for: about 32 bytes, in at most 16 loads.
constexpr int direct_iterations(int lanes, int source_size) {
  return std::max(std::min({32 / (lanes * source_size), 16 / lanes, 4}), 1);
}

}  // namespace restride::detail::kernels
