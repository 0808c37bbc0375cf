#pragma once

// A gather that repeats, as byte shuffles. Each 16 bytes of the result are the union of a few
// shuffled 16-byte windows of the source. That covers splitting and weaving few channels, reversed
// and stepped axes, dropped channels and batches of tiny transposes.

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "plan/copy/cpu/places.hpp"

namespace restride::detail::cpu {

inline constexpr std::int64_t window_bytes = 16;

struct shuffle_window {
  static constexpr std::uint8_t none = 0x80;

  std::array<std::uint8_t, window_bytes> picks;  ///< For each result byte, its index or `none`.
  std::int64_t source;                           ///< It starts at a byte that is picked.
};

/// One period: a whole number of steps.
struct shuffle_table {
  std::int64_t steps = 0;
  std::int64_t step_stride = 0;  ///< In the source.
  std::int64_t step_bytes = 0;   ///< In the result.
  std::int64_t reach = 0;        ///< The end of the furthest window.
  /// For each vector of the result, this many windows. The last vector ends where the period does,
  /// so it may overlap the one before.
  std::int64_t windows_per_vector = 0;
  std::vector<shuffle_window> windows;
};

/// Each step gathers the elements of `cell`, of `element_bytes` each, and packs them.
shuffle_table make_shuffle_table(std::span<const place> cell, std::int64_t element_bytes,
                                 std::int64_t step_stride);

}  // namespace restride::detail::cpu
