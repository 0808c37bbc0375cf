#pragma once

#include <cstdint>

namespace restride::detail {

constexpr std::int64_t divide_up(std::int64_t value, std::int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::int64_t round_up(std::int64_t value, std::int64_t multiple) {
  return divide_up(value, multiple) * multiple;
}

/// Never negative, for a positive divisor.
constexpr std::int64_t modulo(std::int64_t value, std::int64_t divisor) {
  const std::int64_t rest = value % divisor;
  return rest < 0 ? rest + divisor : rest;
}

constexpr double real(std::int64_t value) {
  return static_cast<double>(value);
}

constexpr double squared(double x) {
  return x * x;
}

/// The greatest power of two that divides `bits`, which is some offsets and sizes or-ed together.
constexpr std::int64_t lowest_bit(std::int64_t bits) {
  return bits & -bits;
}

}  // namespace restride::detail
