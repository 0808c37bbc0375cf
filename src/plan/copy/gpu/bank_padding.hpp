#pragma once

#include <cstdint>
#include <span>

namespace restride::detail::gpu {

/// Where a source element is staged, before padding. Its offset is the sum of those of its
/// destination row and of its column, so padding must not depend on the two together.
struct staged_place {
  std::int32_t byte = 0;       ///< Within its source run.
  std::int32_t inner_run = 0;  ///< Its run's number among those that one destination row crosses.
  std::int32_t outer_run = 0;  ///< Which such set of runs.
  std::int32_t run_start = 0;  ///< Where a directly loaded run would start with no padding.

  friend staged_place operator+(const staged_place& a, const staged_place& b) {
    return {a.byte + b.byte, a.inner_run + b.inner_run, a.outer_run + b.outer_run,
            a.run_start + b.run_start};
  }
};

/// What is staged.
struct staging_shape {
  std::int32_t element_size = 0;
  std::int32_t windows_per_run = 0;
  std::int32_t inner_runs = 1;
  std::int32_t outer_runs = 1;
  std::int32_t bytes = 0;  ///< With no padding.
  bool loads_directly = false;
};

/// Spreads a tile over the banks of shared memory, with a word of padding after every so many
/// windows of a run, some words after each run, and one after every so many runs. A direct
/// load needs whole vectors as its words.
struct bank_padding {
  std::uint32_t word_bytes = 4;
  std::uint32_t window_reciprocal = 0;  ///< Of the windows between paddings; 0 for none.
  std::uint32_t run_pitch = 0;
  std::uint32_t group_shift = 31;  ///< The logarithm of the runs between paddings.
  std::uint32_t outer_pitch = 0;
  std::uint32_t bytes = 0;  ///< Of the whole tile.
  double conflicts = 1;     ///< The mean number of passes that a warp's gather takes.

  [[nodiscard]] std::uint32_t smem_offset_of(const staged_place& at) const {
    const auto window = static_cast<std::uint64_t>(at.byte >> 4);
    const auto words = static_cast<std::uint32_t>(window * window_reciprocal >> 31) +
                       (at.inner_run >> group_shift);
    return at.run_start + at.byte + words * word_bytes + at.inner_run * run_pitch +
           at.outer_run * outer_pitch;
  }
};

/// The mean passes that these gathers take.
double gather_conflicts(const staging_shape& shape, const bank_padding& padding,
                        std::span<const staged_place> gathers);

/// Finds the padding with the fewest bank conflicts, of those that add at most a quarter.
/// `window_periods` are the numbers of windows after which a run may be padded. `stagings` and
/// `gathers` hold what some warps write and read, 32 places for each access.
bank_padding choose_padding(const staging_shape& shape,
                            std::span<const std::int64_t> window_periods,
                            std::span<const staged_place> stagings,
                            std::span<const staged_place> gathers);

}  // namespace restride::detail::gpu
