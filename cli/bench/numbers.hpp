#pragma once

#include <cstddef>
#include <span>

#include <restride/dtype.hpp>

// The reference's own casts, which share no code with the library's. Values travel as doubles, so
// they are exact only for finite numbers and integers within 2^53: `fill_random` makes no others.

namespace restride::cli::bench {

/// Reads packed numbers of a real type.
void decode(dtype type, const std::byte* bytes, std::span<double> values);

/// Writes packed numbers of a real type. They round to nearest even, and integers saturate.
void encode(dtype type, std::span<const double> values, std::byte* bytes);

}  // namespace restride::cli::bench
