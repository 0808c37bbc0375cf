#pragma once

// Each packed format, as data. A group is the fewest bytes that hold whole samples. A sample takes
// up to three of those as a little-endian word, and is two fields of that word, each shifted right
// and masked.

#include <array>
#include <cstdint>
#include <string_view>

#include <restride/pack.hpp>

namespace restride::detail {

inline constexpr int most_group_samples = 8;
inline constexpr int no_byte = -1;

struct sample_place {
  std::array<int, 3> bytes{no_byte, no_byte, no_byte};
  std::array<std::uint32_t, 2> shifts{};
  std::array<std::uint32_t, 2> masks{};
};

struct format_row {
  std::string_view name;
  int bits;
  bool is_signed;
  int group_bytes;
  std::array<sample_place, most_group_samples> places;

  [[nodiscard]] constexpr int samples() const { return group_bytes * 8 / bits; }
  [[nodiscard]] constexpr std::int32_t lowest() const { return is_signed ? -(1 << (bits - 1)) : 0; }
  [[nodiscard]] constexpr std::int32_t highest() const { return lowest() + (1 << bits) - 1; }
};

/// The bits from `shift` on of two neighbouring bytes.
constexpr sample_place in_stream(int byte, std::uint32_t shift, int bits) {
  return {{byte, bits > 8 ? byte + 1 : no_byte, no_byte}, {shift}, {(1U << bits) - 1}};
}

/// A byte of high bits, and the low ones from `shift` on of a byte that samples share.
constexpr sample_place high_and_low(int high, int shared, std::uint32_t shift,
                                    std::uint32_t low_bits) {
  return {
      {shared, high, no_byte}, {8 - low_bits, shift}, {0xffU << low_bits, (1U << low_bits) - 1}};
}

constexpr std::array<sample_place, most_group_samples> single_bits(bool is_highest_first) {
  std::array<sample_place, most_group_samples> places{};
  for (std::uint32_t i = 0; i < places.size(); ++i)
    places.at(i) = in_stream(0, is_highest_first ? 7 - i : i, 1);
  return places;
}

/// In the order of `sample_format`.
// clang-format off
inline constexpr auto format_rows = std::to_array<format_row>({
    {"int24", 24, true, 3, {sample_place{{0, 1, 2}, {}, {0xffffff}}}},
    {"int24_be", 24, true, 3, {sample_place{{2, 1, 0}, {}, {0xffffff}}}},
    {"mono10p", 10, false, 5, {in_stream(0, 0, 10), in_stream(1, 2, 10), in_stream(2, 4, 10), in_stream(3, 6, 10)}},
    {"mono12p", 12, false, 3, {in_stream(0, 0, 12), in_stream(1, 4, 12)}},
    {"mono12packed", 12, false, 3, {high_and_low(0, 1, 0, 4), high_and_low(2, 1, 4, 4)}},
    {"raw10", 10, false, 5, {high_and_low(0, 4, 0, 2), high_and_low(1, 4, 2, 2), high_and_low(2, 4, 4, 2), high_and_low(3, 4, 6, 2)}},
    {"raw12", 12, false, 3, {high_and_low(0, 2, 0, 4), high_and_low(1, 2, 4, 4)}},
    {"int12", 12, true, 3, {in_stream(0, 0, 12), in_stream(1, 4, 12)}},
    {"bits", 1, false, 1, single_bits(true)},
    {"bits_little", 1, false, 1, single_bits(false)},
});
// clang-format on

[[nodiscard]] constexpr const format_row& row_of(sample_format format) {
  return format_rows.at(static_cast<std::size_t>(format));
}

[[nodiscard]] constexpr dtype type_of_samples(const format_row& row) {
  if (row.bits > 16) return dtype::int32;
  return row.bits <= 8 ? dtype::uint8 : row.is_signed ? dtype::int16 : dtype::uint16;
}

}  // namespace restride::detail
