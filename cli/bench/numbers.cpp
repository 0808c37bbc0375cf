#include "cli/bench/numbers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include <restride/error.hpp>

namespace restride::cli::bench {
namespace {

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

int exponent_of(double value) {
  return static_cast<int>(std::bit_cast<std::uint64_t>(value) >> 52 & 0x7ff) - 1023;
}

/// A short float is a whole number of steps, whose size its exponent sets. Counting the leading
/// one among the steps lets subnormals, and a rounding that carries, come out with no special case.
/// `Limit` is the bits of what too large a number becomes.
template <class Bits, int FractionBits, int Limit>
struct short_float {
  static constexpr int sign_bit = 1 << (8 * sizeof(Bits) - 1);
  static constexpr int lowest_exponent = 2 - (sign_bit >> (FractionBits + 1));

  Bits bits;

  short_float() = default;

  explicit short_float(double value) {
    const int exponent = std::max(exponent_of(value), lowest_exponent);
    const double steps = std::rint(std::abs(value) * power_of_two(FractionBits - exponent));
    const int magnitude = ((exponent - lowest_exponent) << FractionBits) + static_cast<int>(steps);
    bits = std::min(magnitude, Limit) | (std::signbit(value) ? sign_bit : 0);
  }

  explicit operator double() const {
    const int magnitude = bits & ~sign_bit;
    const int doublings = std::max((magnitude >> FractionBits) - 1, 0);
    const int steps = magnitude - (doublings << FractionBits);
    const double value = steps * power_of_two(lowest_exponent + doublings - FractionBits);
    return std::copysign(value, static_cast<std::make_signed_t<Bits>>(bits));
  }
};

struct bool_byte {
  std::uint8_t byte;

  bool_byte() = default;
  explicit bool_byte(double value) : byte{value != 0} {}
  explicit operator double() const { return byte != 0 ? 1 : 0; }
};

template <class T>
T from_double(double value) {
  if constexpr (std::integral<T>) {
    using limits = std::numeric_limits<T>;
    return static_cast<T>(std::clamp(std::rint(value), static_cast<double>(limits::min()),
                                     std::min(static_cast<double>(limits::max()), 0x1p53)));
  } else {
    return static_cast<T>(value);
  }
}

/// Calls `visit` with a value of the C++ type that stands for `type`.
template <class Visit>
void with_real_type(dtype type, const Visit& visit) {
  // clang-format off
  switch (type.code()) {
    case type_code::boolean:  return visit(bool_byte{});
    case type_code::int8:     return visit(std::int8_t{});
    case type_code::int16:    return visit(std::int16_t{});
    case type_code::int32:    return visit(std::int32_t{});
    case type_code::int64:    return visit(std::int64_t{});
    case type_code::uint8:    return visit(std::uint8_t{});
    case type_code::uint16:   return visit(std::uint16_t{});
    case type_code::uint32:   return visit(std::uint32_t{});
    case type_code::uint64:   return visit(std::uint64_t{});
    case type_code::float16:  return visit(short_float<std::uint16_t, 10, 0x7c00>{});
    case type_code::bfloat16: return visit(short_float<std::uint16_t, 7, 0x7f80>{});
    case type_code::float8_e4m3fn: return visit(short_float<std::uint8_t, 3, 0x7e>{});
    case type_code::float8_e5m2:   return visit(short_float<std::uint8_t, 2, 0x7c>{});
    case type_code::float32:  return visit(float{});
    case type_code::float64:  return visit(double{});
    default: throw type_error{"bench: " + type.name() + " cannot hold the numbers that it tries"};
  }
  // clang-format on
}

}  // namespace

void decode(dtype type, const std::byte* bytes, std::span<double> values) {
  with_real_type(type, [=](auto number) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::memcpy(&number, bytes + i * sizeof number, sizeof number);
      values[i] = static_cast<double>(number);
    }
  });
}

void encode(dtype type, std::span<const double> values, std::byte* bytes) {
  with_real_type(type, [=](auto number) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      number = from_double<decltype(number)>(values[i]);
      std::memcpy(bytes + i * sizeof number, &number, sizeof number);
    }
  });
}

}  // namespace restride::cli::bench
