#pragma once

#include <span>
#include <string_view>

#include <restride/batch.hpp>

namespace restride::detail {

/// `copy_batch`, for pairs that have elements and would pass its checks.
void copy_checked_pairs(const stream& s, std::string_view operation,
                        std::span<const copy_pair> pairs);

}  // namespace restride::detail
