#pragma once

// The casts of single values, by the rules that every back end shares. They choose between
// values and seldom branch, so that loops of them can be vectorised.

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include <restride/copy.hpp>
#include <restride/dtype.hpp>

namespace restride::detail::cpu {

/// A stored bool. Unlike `bool`, it may hold any byte.
struct bool_byte {
  std::uint8_t bits;
};

/// Calls `choose` with a value of the type that stores elements of a numeric `type`.
template <class Choose>
auto with_stored_type(dtype type, Choose choose) {
  // clang-format off
  switch (type.code()) {
    case type_code::int8: return choose(std::int8_t{});
    case type_code::int16: return choose(std::int16_t{});
    case type_code::int32: return choose(std::int32_t{});
    case type_code::int64: return choose(std::int64_t{});
    case type_code::uint8: return choose(std::uint8_t{});
    case type_code::uint16: return choose(std::uint16_t{});
    case type_code::uint32: return choose(std::uint32_t{});
    case type_code::uint64: return choose(std::uint64_t{});
    case type_code::float16: return choose(float16{});
    case type_code::bfloat16: return choose(bfloat16{});
    case type_code::float32: return choose(float{});
    case type_code::float64: return choose(double{});
    case type_code::complex64: return choose(std::complex<float>{});
    case type_code::complex128: return choose(std::complex<double>{});
    case type_code::float8_e4m3fn: return choose(float8_e4m3fn{});
    case type_code::float8_e5m2: return choose(float8_e5m2{});
    case type_code::float8_e8m0fnu: return choose(float8_e8m0fnu{});
    case type_code::boolean:
    case type_code::opaque: break;
  }
  // clang-format on
  return choose(bool_byte{});
}

template <class Stored>
inline constexpr bool is_wide_integer = std::is_integral_v<Stored> && sizeof(Stored) == 8;
template <class Stored>
inline constexpr bool is_complex = dtype::of<Stored>().is_complex();
template <class Stored>
inline constexpr bool is_float8 = dtype::of<Stored>().is_float8();

/// The exact value of a stored element, as a built-in type.
template <class T>
T value_of(T stored) {
  return stored;
}

inline std::uint8_t value_of(bool_byte stored) {
  return std::min<std::uint8_t>(stored.bits, 1);
}

inline float value_of(bfloat16 stored) {
  return std::bit_cast<float>(std::uint32_t{stored.bits} << 16);
}

constexpr float value_of(float16 stored) {
  const std::uint32_t sign = (stored.bits & 0x8000U) << 16;
  const std::uint32_t rest = stored.bits & 0x7fffU;
  std::uint32_t bits = (rest << 13) + ((127U - 15U) << 23);
  if (rest >= 0x7c00U) bits |= 0x7f800000U;  // Infinity or NaN.
  if (rest < 0x0400U) bits = std::bit_cast<std::uint32_t>(static_cast<float>(rest) * 0x1p-24F);
  return std::bit_cast<float>(sign | bits);
}

constexpr float value_of(float8_e5m2 stored) {
  return value_of(float16{static_cast<std::uint16_t>(stored.bits << 8)});
}

constexpr float value_of(float8_e4m3fn stored) {
  const unsigned rest = stored.bits & 0x7fU;
  if (rest == 0x7f) return std::numeric_limits<float>::quiet_NaN();
  return 256 * value_of(float16{static_cast<std::uint16_t>((stored.bits ^ rest) << 8 | rest << 7)});
}

constexpr float value_of(float8_e8m0fnu stored) {
  const bool has_fraction = stored.bits == 0 || stored.bits == 0xff;
  return std::bit_cast<float>(std::uint32_t{stored.bits} << 23 | (has_fraction ? 0x400000U : 0));
}

/// Truncates to float32, and sets the last bit if that lost anything. Rounding the result to a type
/// at least two bits narrower is then the same as rounding the exact value once.
inline float round_to_odd(float value) {
  return value;
}

inline float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  const double size = std::abs(value);
  const double rounded = std::abs(static_cast<double>(nearest));
  const std::uint32_t overshoot = rounded > size ? 1 : 0;
  const std::uint32_t undershoot = rounded < size ? 1 : 0;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - overshoot) | overshoot |
                              undershoot);
}

inline float round_to_odd(std::uint64_t value) {
  constexpr std::uint64_t beyond_double = 0x7ff;
  const std::uint64_t folded = (value | ((value & beyond_double) + beyond_double)) & ~beyond_double;
  return round_to_odd(static_cast<double>(value >> 53 != 0 ? folded : value));
}

inline float round_to_odd(std::int64_t value) {
  const auto bits = static_cast<std::uint64_t>(value);
  const float size = round_to_odd(value < 0 ? 0 - bits : bits);
  return value < 0 ? -size : size;
}

/// Shifts right, rounding to nearest even.
inline std::uint32_t drop_bits(std::uint32_t value, int count) {
  return (value + ((1U << (count - 1)) - 1) + ((value >> count) & 1U)) >> count;
}

inline bfloat16 to_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return {
      static_cast<std::uint16_t>(std::isnan(value) ? (bits >> 16) | 0x40U : drop_bits(bits, 16))};
}

inline float16 to_float16(float value) {
  const std::uint32_t sign = (std::bit_cast<std::uint32_t>(value) >> 16) & 0x8000U;
  const float size = std::abs(value);
  std::uint32_t rest = 0x7e00U;  // NaN fails every comparison.
  if (size >= 65520.0F) {
    rest = 0x7c00U;
  } else if (size >= 0x1p-14F) {
    rest = drop_bits(std::bit_cast<std::uint32_t>(size) - ((127U - 15U) << 23), 13);
  } else if (size >= 0.0F) {
    // The floats next to a half are as far apart as the subnormals, so the addition rounds.
    rest = std::bit_cast<std::uint32_t>(size + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
  }
  return {static_cast<std::uint16_t>(sign | rest)};
}

/// Of a signed float8 type.
template <class Stored>
struct float8_format {
  static constexpr bool is_e4m3 = std::is_same_v<Stored, float8_e4m3fn>;
  static constexpr int fraction_bits = dtype::of<Stored>().facts().fraction_bits;
  static constexpr std::uint32_t lowest_exponent = 127 - (is_e4m3 ? 6 : 14);  ///< As float32's.
  /// What larger numbers become. For e5m2 it has the bits of infinity.
  static constexpr float limit = is_e4m3 ? 448 : 65536;
};

/// Adding a power of two whose neighbours are one of the type's steps away does the rounding.
template <class To>
To to_float8(float value) {
  using format = float8_format<To>;
  if (std::isnan(value)) return {0x7f};
  const float size = std::min(std::abs(value), format::limit);
  const std::uint32_t exponent =
      std::max(std::bit_cast<std::uint32_t>(size) >> 23, format::lowest_exponent);
  const std::uint32_t rounder = (exponent + 23 - format::fraction_bits) << 23;
  const std::uint32_t steps =
      std::bit_cast<std::uint32_t>(size + std::bit_cast<float>(rounder)) - rounder;
  return {
      static_cast<std::uint8_t>(((exponent - format::lowest_exponent) << format::fraction_bits) +
                                steps + (std::signbit(value) ? 0x80 : 0))};
}

template <>
inline float8_e8m0fnu to_float8(float value) {
  if (!(value > 0)) return {0xff};
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return {static_cast<std::uint8_t>(value < 0x1.8p-127F ? 0 : (bits + 0x400000) >> 23)};
}

template <std::integral To, rounding Mode, class From>
To to_integer(From value) {
  constexpr To lowest = std::numeric_limits<To>::min();
  constexpr To highest = std::numeric_limits<To>::max();
  if constexpr (std::is_integral_v<From>) {
    constexpr From low = std::in_range<From>(lowest) ? static_cast<From>(lowest) : 0;
    constexpr From high = std::in_range<From>(highest) ? static_cast<From>(highest)
                                                       : std::numeric_limits<From>::max();
    return static_cast<To>(std::min(std::max(value, low), high));
  } else {
    // Where `From` cannot hold `highest`, it rounds up to the first value out of range.
    const bool is_high = value >= static_cast<From>(highest);
    const From number = value < static_cast<From>(highest) ? value : 0;
    const From inside = number > static_cast<From>(lowest) ? number : static_cast<From>(lowest);
    const auto whole = static_cast<To>(Mode == rounding::nearest ? std::rint(inside) : inside);
    return is_high ? highest : whole;
  }
}

/// `From` is float, double, or a 64-bit integer.
template <class To, rounding Mode, class From>
To cast(From value) {
  if constexpr (std::is_same_v<To, bool_byte>) {
    return {static_cast<std::uint8_t>(value != 0)};
  } else if constexpr (std::is_integral_v<To>) {
    return to_integer<To, Mode>(value);
  } else if constexpr (std::is_same_v<To, float16>) {
    return to_float16(round_to_odd(value));
  } else if constexpr (std::is_same_v<To, bfloat16>) {
    return to_bfloat16(round_to_odd(value));
  } else if constexpr (is_float8<To>) {
    return to_float8<To>(round_to_odd(value));
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace restride::detail::cpu
