#include "support/numbers.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

namespace restride::test {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are read as low bytes");

struct float_format {
  int exponent_bits;
  int fraction_bits;
  bool has_infinity = true;  ///< If not, only the last pattern is not a number.

  [[nodiscard]] std::uint64_t sign() const { return 1ULL << (exponent_bits + fraction_bits); }
  [[nodiscard]] std::uint64_t hidden_one() const { return 1ULL << fraction_bits; }
  [[nodiscard]] std::uint64_t infinity() const { return sign() - hidden_one(); }
  [[nodiscard]] int max_exponent() const { return (1 << (exponent_bits - 1)) - 1; }
  [[nodiscard]] int min_exponent() const { return 1 - max_exponent(); }
};

float_format format_of(dtype type) {
  if (type == dtype::float8_e4m3fn) return {4, 3, false};
  if (type == dtype::float8_e5m2) return {5, 2};
  if (type == dtype::float16) return {5, 10};
  if (type == dtype::bfloat16) return {8, 7};
  if (type == dtype::float32) return {8, 23};
  return {11, 52};
}

// `magnitude` lies in [0, 2^64 - 1].
std::uint64_t round_magnitude(exact magnitude, rounding mode) {
  const auto whole = static_cast<std::uint64_t>(magnitude);
  if (mode == rounding::zero) return whole;
  const exact rest = magnitude - static_cast<exact>(whole);
  return rest > 0.5L || (rest == 0.5L && whole % 2 == 1) ? whole + 1 : whole;
}

exact decode_magnitude(float_format format, std::uint64_t bits) {
  if (format.has_infinity ? bits > format.infinity() : bits == format.sign() - 1)
    return std::numeric_limits<exact>::quiet_NaN();
  if (format.has_infinity && bits == format.infinity())
    return std::numeric_limits<exact>::infinity();
  const int biased = static_cast<int>(bits >> format.fraction_bits);
  const std::uint64_t units = bits % format.hidden_one() + (biased > 0 ? format.hidden_one() : 0);
  return std::scalbn(static_cast<exact>(units),
                     std::max(biased, 1) - format.max_exponent() - format.fraction_bits);
}

std::uint64_t encode_magnitude(float_format format, exact magnitude) {
  if (std::isnan(magnitude))
    return format.has_infinity ? format.infinity() + format.hidden_one() / 2 : format.sign() - 1;
  if (!format.has_infinity)
    magnitude = std::min(magnitude, decode_magnitude(format, format.sign() - 2));
  if (magnitude == 0) return 0;
  const int exponent = std::max(std::ilogb(magnitude), format.min_exponent());
  if (format.has_infinity && exponent > format.max_exponent()) return format.infinity();
  const std::uint64_t units =
      round_magnitude(std::scalbn(magnitude, format.fraction_bits - exponent), rounding::nearest);
  // The hidden one carries into the exponent, and from the largest exponent into infinity.
  return static_cast<std::uint64_t>(exponent - format.min_exponent()) * format.hidden_one() + units;
}

std::uint64_t encode_power_of_two(exact value) {
  if (std::isnan(value) || value <= 0) return 255;
  std::uint64_t bits = 0;
  for (exact tie = 0x1.8p-127L; bits < 255 && value >= tie; tie *= 2) ++bits;
  return bits;
}

std::uint64_t encode_integer(dtype type, exact value, rounding mode) {
  if (std::isnan(value)) return 0;
  const bool is_signed = type.is_signed_integer();
  const std::uint64_t highest = ~0ULL >> (64 - 8 * type.size() + (is_signed ? 1 : 0));
  const exact lowest = is_signed ? -static_cast<exact>(highest) - 1 : 0;
  const exact clamped = std::clamp(value, lowest, static_cast<exact>(highest));
  const std::uint64_t magnitude = round_magnitude(std::fabs(clamped), mode);
  return clamped < 0 ? 0 - magnitude : magnitude;
}

}  // namespace

dtype part_of(dtype type) {
  if (type == dtype::complex64) return dtype::float32;
  return type == dtype::complex128 ? dtype::float64 : type;
}

bool can_cast(dtype from, dtype to) {
  if (from.is_opaque() || to.is_opaque()) return from == to;
  return to.is_complex() || !from.is_complex();
}

exact load(dtype type, const std::byte* at) {
  std::uint64_t bits = 0;
  for (auto i = type.size(); i-- > 0;) bits = bits << 8 | std::to_integer<std::uint64_t>(at[i]);
  if (type == dtype::boolean) return bits != 0 ? 1 : 0;
  if (type.is_signed_integer()) {
    const auto unused = 64 - 8 * type.size();
    return static_cast<exact>(static_cast<std::int64_t>(bits << unused) >> unused);
  }
  if (type.is_integer()) return static_cast<exact>(bits);
  if (type == dtype::float8_e8m0fnu) {
    return bits == 255 ? std::numeric_limits<exact>::quiet_NaN()
                       : std::scalbn(1.0L, static_cast<int>(bits) - 127);
  }
  const float_format format = format_of(type);
  const exact magnitude = decode_magnitude(format, bits % format.sign());
  return bits >= format.sign() ? -magnitude : magnitude;
}

void store(dtype type, exact value, std::byte* at, rounding mode) {
  std::uint64_t bits = 0;
  if (type == dtype::boolean) {
    bits = value == 0 ? 0 : 1;
  } else if (type.is_integer()) {
    bits = encode_integer(type, value, mode);
  } else if (type == dtype::float8_e8m0fnu) {
    bits = encode_power_of_two(value);
  } else {
    const float_format format = format_of(type);
    bits = encode_magnitude(format, std::fabs(value)) | (std::signbit(value) ? format.sign() : 0);
  }
  std::memcpy(at, &bits, type.size());
}

}  // namespace restride::test
