#include "plan/stats/no_data.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <type_traits>

namespace restride::detail {
namespace {

using bits = std::optional<std::uint64_t>;

bits integer_bits(dtype type, bool negative, std::uint64_t magnitude) {
  const std::uint64_t all =
      type == dtype::boolean ? 1 : ~std::uint64_t{0} >> (64 - 8 * type.size());
  const std::uint64_t highest = type.is_signed_integer() ? all / 2 : all;
  if (magnitude > (negative ? all - highest : highest)) return std::nullopt;
  return (negative ? 0 - magnitude : magnitude) & all;
}

bits power_of_two_bits(double value) {
  if (value <= 0 || std::isinf(value)) return std::nullopt;
  int exponent = 0;
  const bool rounds_down = std::frexp(value, &exponent) < 0.75;
  const int byte = std::max(exponent + (rounds_down ? 126 : 127), 0);
  return byte < 255 ? bits{byte} : std::nullopt;
}

bits float_bits(double value, dtype type) {
  const int exponent_bits = type.facts().exponent_bits;
  const int fraction_bits = type.facts().fraction_bits;
  const bool has_infinity = type != dtype::float8_e4m3fn;
  const std::uint64_t sign = std::uint64_t{std::signbit(value)} << (exponent_bits + fraction_bits);
  const std::uint64_t infinity = ((std::uint64_t{1} << exponent_bits) - 1) << fraction_bits;
  if (std::isinf(value)) return has_infinity ? bits{sign | infinity} : std::nullopt;
  const int lowest = 2 - (1 << (exponent_bits - 1));
  const int exponent = value == 0 ? lowest : std::max(std::ilogb(value), lowest);
  const double digits = std::nearbyint(std::ldexp(std::abs(value), fraction_bits - exponent));
  // The leading digit carries into the exponent.
  const std::uint64_t magnitude = (static_cast<std::uint64_t>(exponent - lowest) << fraction_bits) +
                                  static_cast<std::uint64_t>(digits);
  return magnitude < (has_infinity ? infinity : 0x7f) ? bits{sign | magnitude} : std::nullopt;
}

template <class Number>
bits bits_of(dtype type, Number number) {
  const auto real = static_cast<double>(number);
  if (type == dtype::float64) return std::bit_cast<std::uint64_t>(real);
  if (type == dtype::float8_e8m0fnu) return power_of_two_bits(real);
  if (type.is_float()) return float_bits(real, type);
  if constexpr (std::is_integral_v<Number>) {
    const auto raw = static_cast<std::uint64_t>(number);
    return integer_bits(type, real < 0, real < 0 ? 0 - raw : raw);
  } else {
    if (real != std::trunc(real) || std::abs(real) >= 0x1p64) return std::nullopt;
    return integer_bits(type, real < 0, static_cast<std::uint64_t>(std::abs(real)));
  }
}

}  // namespace

bits no_data_bits(dtype type, const scalar& value) {
  return std::visit([type](auto number) { return bits_of(type, number); }, value.value());
}

}  // namespace restride::detail
