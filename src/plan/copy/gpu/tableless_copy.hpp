#pragma once

// What the planners of the direct kernel and the transposing kernel share.

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "plan/common/encoding.hpp"
#include "plan/common/launch.hpp"

namespace restride::detail::gpu {

/// Narrowing the unit may add one more, and the direct kernel has two groups.
inline constexpr int most_tableless_axes = 2 * kernels::GROUP_AXES - 1;

/// For each axis of a copy. They are averages, so they need not be whole.
using box_extents = std::array<double, most_tableless_axes + 1>;

/// How far `count` consecutive numbers reach along an axis. It leaves the count for the next.
inline double take_along(const copy_axis& axis, double& count) {
  const auto extent = static_cast<double>(axis.extent);
  const double reach = std::clamp(count, 1.0, extent);
  count /= extent;
  return reach;
}

/// A copy, or a box of one, whose offsets fit 32 bits.
struct tableless_copy {
  /// The offsets are those of the element at index zero. A move gets the widest unit that both
  /// sides are aligned to.
  tableless_copy(const copy_problem& problem, std::vector<copy_axis> box_axes,
                 std::int64_t source_offset, std::int64_t destination_offset,
                 std::int64_t channel_offset = 0);

  /// The box of some elements that follow each other in the destination.
  [[nodiscard]] box_extents neighbours(double count) const;
  /// How many aligned pieces of `bytes` hold such a box, on average.
  [[nodiscard]] double source_pieces(const box_extents& box, std::int64_t bytes) const;
  [[nodiscard]] double destination_pieces(const box_extents& box, std::int64_t bytes) const;

  [[nodiscard]] bool has_aligned_elements() const {
    return source_alignment >= source_size && destination_alignment >= destination_size;
  }

  element_operation operation;
  std::vector<copy_axis> axes;  ///< Innermost in the destination first.
  std::int64_t source;
  std::int64_t destination;
  std::int64_t first_channel;
  std::int64_t channels;  ///< In the table of scales; 0 if there is none.

  std::int64_t source_size = 0;
  std::int64_t destination_size = 0;
  std::int64_t source_alignment = 0;  ///< Of every element, up to its size.
  std::int64_t destination_alignment = 0;
  std::int64_t elements = 1;
  byte_range source_reach;  ///< From `source`.
  int dense_axes = 0;       ///< The first so many leave no gap in the destination.
  std::array<std::uint8_t, most_tableless_axes + 1> source_order{};  ///< Shortest stride first.
};

/// Whether a box of these extents is small enough.
bool fits_one_launch(std::span<const copy_axis> axes, const device_traits& traits);

/// The pieces of `bytes` that a run touches on average, if it starts at any multiple of
/// `alignment`.
inline double pieces_of_run(double run_bytes, std::int64_t alignment, std::int64_t bytes) {
  const auto free_bytes = static_cast<double>(std::min(alignment, bytes));
  return 1 + std::max(run_bytes - free_bytes, 0.0) / static_cast<double>(bytes);
}

kernels::axis_group encode_group(std::span<const copy_axis> axes);

/// With no scale and bias yet. `affine` counts only if the copy has a table of them.
kernels::tableless_args encode_common(const tableless_copy& copy, std::uint32_t affine);

}  // namespace restride::detail::gpu
