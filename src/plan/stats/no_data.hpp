#pragma once

#include <cstdint>
#include <optional>

#include <restride/stats.hpp>

namespace restride::detail {

/// The bits of the element of a real type that stands for `value`, which is not NaN. Floats round
/// to the nearest. There is none if an integer type cannot hold it, or if a float would overflow.
[[nodiscard]] std::optional<std::uint64_t> no_data_bits(dtype type, const scalar& value);

}  // namespace restride::detail
