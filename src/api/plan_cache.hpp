#pragma once

#include <cstddef>
#include <memory>

#include "api/planned_copy.hpp"

namespace restride::detail {

inline constexpr std::size_t plan_cache_capacity = 256;
inline constexpr std::size_t plan_cache_bytes = 64 << 20;

/// The plan for a request, made now unless it is among those used most recently. Finding one does
/// not allocate. It may have been made for another stream's device and another single scale and
/// bias, neither of which changes the route.
std::shared_ptr<const planned_copy> cached_plan(const copy_request& request);

}  // namespace restride::detail
