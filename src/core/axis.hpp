#pragma once

#include <cstdint>
#include <string_view>

namespace restride::detail {

/// The axis counted from the first, where a negative one counts from the last. Throws
/// `range_error` in the name of `operation`.
int resolve_axis(std::string_view operation, std::int64_t axis, int rank);

}  // namespace restride::detail
