#pragma once

#include <cstdint>

#include "support/copy_case.hpp"
#include "support/property.hpp"

namespace restride::test {

/// Roughly how many bytes the elements of a case's wider side take.
struct case_size {
  std::int64_t least;
  std::int64_t most;
};

/// These may be empty or of rank 0.
inline constexpr case_size small_cases{1, 16'000};
/// These fill many blocks of a GPU.
inline constexpr case_size large_cases{100'000, 3'000'000};

dims random_permutation(dice& roll, int rank);

/// About `elements` elements, in round, odd and tiny extents, and now and then of a high rank.
dims random_shape(dice& roll, std::int64_t elements);

enum class side : std::uint8_t { source, destination };

/// Dense, permuted, cropped, stepped, flipped, pitched or misaligned. A source may be broadcast.
layout random_layout(dice& roll, dtype type, const dims& shape, side role);

/// A valid copy within one device, of any types and with any options.
copy_case random_case(dice& roll, case_size size);

}  // namespace restride::test
