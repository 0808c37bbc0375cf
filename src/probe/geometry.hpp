#pragma once

// The kernels' arguments and block shapes, as the host and CUDA see them.

#include <cstdint>

namespace restride::detail::probing {

using u32 = std::uint32_t;
using u64 = std::uint64_t;

#include "probe/kernels/probe_args.h"

/// The constants that kernels/probe_patterns.h is compiled with.
struct geometry {
  int block_threads;
  int chains;
  int read_words;  ///< What a thread has in flight in one step.
  int write_words;

  [[nodiscard]] constexpr int read_rows(int width) const { return rows(read_words, width); }
  [[nodiscard]] constexpr int write_rows(int width) const { return rows(write_words, width); }

 private:
  static constexpr int rows(int words, int width) {
    return words > width ? words / (width == 3 ? 4 : width) : 1;
  }
};

/// On an H100 a copy is fastest with 16 bytes a thread: 64 lose 1%, and 128 lose 2%.
inline constexpr geometry gpu_geometry{256, 1, 16, 4};
/// A CPU runs a block as one thread, which has to overlap its own loads.
inline constexpr geometry cpu_geometry{1, 8, 64, 16};

}  // namespace restride::detail::probing
