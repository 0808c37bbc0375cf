#pragma once

#include <cstdint>
#include <span>

namespace restride::detail::gpu {

/// Spreads a tile over the banks of shared memory, by adding bytes after each line of 128 and after
/// each larger group. A 16-byte window is never split.
struct bank_padding {
  std::uint32_t per_line = 0;
  std::uint32_t per_group = 0;
  std::uint32_t group_shift = 0;  ///< The logarithm of a group's size.
  double conflicts = 1;           ///< The mean number of passes that a warp's gather takes.

  [[nodiscard]] constexpr std::uint32_t operator()(std::uint32_t offset) const {
    return offset + (offset >> 7) * per_line + (offset >> group_shift) * per_group;
  }
};

/// Finds the padding with the fewest bank conflicts, of those that add at most a quarter.
/// `gathers` holds the unpadded offsets that some warps read, 32 for each read.
bank_padding choose_padding(std::span<const std::uint32_t> gathers, std::int64_t element_size,
                            std::int64_t gathers_per_window);

}  // namespace restride::detail::gpu
