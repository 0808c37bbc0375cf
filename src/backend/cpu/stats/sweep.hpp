#pragma once

// The vector loops of statistics on the CPU, chosen for the processor at run time.

#include <cstddef>
#include <cstdint>

#include <restride/dtype.hpp>

namespace restride::detail::cpu {

/// Each array has an entry for each lane. The sums are of the distances from the pivot, which for
/// 8- and 16-bit integers is zero whatever the array holds.
struct lane_sums {
  const double* pivot;
  double* sum;
  double* squares;
  double* low;
  double* high;
};

struct sweep_rows {
  const std::byte* first;  ///< Aligned to an element.
  std::int64_t count;      ///< At most `max_sweep_rows`.
  std::int64_t stride;
  std::int64_t width;  ///< In elements: at least a strip.
};

/// Float32 then sums the squares of bytes exactly.
inline constexpr std::int64_t max_sweep_rows = 256;

/// Adds rows to lanes, a strip of columns at a time. Lane `i` takes column `i`, except that the
/// last strip moves back to end with the row, so its first lanes repeat earlier columns.
struct sweeper {
  void (*add)(const sweep_rows& rows, const lane_sums& lanes) = nullptr;
  std::int64_t strip = 1;  ///< In elements.
};

/// There is none for 64-bit integers.
sweeper sweeper_for(dtype type);

/// Reads a multiple of 16 bytes, and returns something that depends on all of them.
std::uint64_t read_bytes(const std::byte* first, std::int64_t count);

}  // namespace restride::detail::cpu
