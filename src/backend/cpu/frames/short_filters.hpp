#pragma once

// The vector loops of resizing with few taps, which run along a row. Their results and their
// weights have room for `widest_vector_bytes` more than they hold, as have the rows that they
// weigh.

#include <array>
#include <cstdint>
#include <span>

#include "kernels/frames/frame_types.hpp"

namespace restride::detail::cpu {

inline constexpr std::int64_t widest_vector_bytes = 64;
inline constexpr int picked_bytes = 16;

/// Chooses bytes of a row from among `picked_bytes`. The next one overwrites what this has too
/// many.
struct byte_pick {
  std::array<std::uint8_t, picked_bytes> indices;
  std::int32_t source;
  std::int32_t result;
};

/// A weight has too many bits to multiply at once, and so is `(coarse << fine_bits) + fine`.
inline constexpr int fine_bits = 9;

/// Two taps of each level, in the order of their bytes. `fine` is null if all of those are 0.
struct tap_pairs {
  const std::uint8_t* bytes;
  const std::int16_t* coarse;
  const std::int16_t* fine;
};

/// Two rows, with a weight for each.
struct row_pair {
  std::array<const std::uint8_t*, 2> rows;
  std::array<std::int16_t, 2> coarse;
  std::array<std::int16_t, 2> fine;
};

/// One row of a frame, from an even column on. In NV12, `v` is next to `u`.
struct yuv_row {
  const std::uint8_t* y;
  const std::uint8_t* u;
  const std::uint8_t* v;
  bool has_pairs;
};

struct short_filters {
  void (*pick)(std::span<const byte_pick> picks, const std::uint8_t* row, std::uint8_t* result);
  void (*weigh_taps)(std::span<const tap_pairs> taps, std::int64_t count, std::uint8_t* result);
  void (*weigh_rows)(std::span<const row_pair> pairs, std::int64_t count, std::uint8_t* result);
  /// These two write exactly `count` pixels.
  void (*convert)(const kernels::colour_matrix& matrix, yuv_row row, std::int64_t count,
                  std::uint8_t* rgb);
  void (*weave)(const std::uint8_t* planes, std::int64_t pitch, std::int64_t channels,
                std::int64_t count, std::uint8_t* pixels);
};

/// Null without vectors.
[[nodiscard]] const short_filters* best_short_filters();

}  // namespace restride::detail::cpu
