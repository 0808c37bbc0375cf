#pragma once

// The design's casting rules, worked out from exact values. Nothing is shared with the library.

#include <array>
#include <cstddef>
#include <limits>

#include <restride/copy.hpp>
#include <restride/dtype.hpp>

namespace restride::test {

/// Holds every value of every real type exactly.
using exact = long double;
static_assert(std::numeric_limits<exact>::digits >= 64, "long double must hold any 64-bit integer");

inline constexpr std::array numeric_types{
    dtype::boolean,   dtype::int8,          dtype::int16,       dtype::int32,
    dtype::int64,     dtype::uint8,         dtype::uint16,      dtype::uint32,
    dtype::uint64,    dtype::float16,       dtype::bfloat16,    dtype::float32,
    dtype::float64,   dtype::float8_e4m3fn, dtype::float8_e5m2, dtype::float8_e8m0fnu,
    dtype::complex64, dtype::complex128};

/// The type of the parts of a complex type, and any other type itself.
dtype part_of(dtype type);

/// Whether the design lets one type be copied to the other.
bool can_cast(dtype from, dtype to);

/// The value of the element at `at`, which need not be aligned. `type` is not complex.
exact load(dtype type, const std::byte* at);

/// Casts `value` to `type`, which is not complex, and writes it at `at`.
void store(dtype type, exact value, std::byte* at, rounding mode = rounding::nearest);

}  // namespace restride::test
