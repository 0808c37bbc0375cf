#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "plan/common/launch.hpp"

namespace restride::detail {

/// Sets each element of the one operand to `bindings::host_bytes`.
struct fill_problem {
  const layout& elements;  ///< Not empty.
  std::int64_t alignment;
  std::int64_t period;  ///< Of the value.
};

/// The fewest bytes, a power of two up to a vector, that `value` repeats; or 0.
std::int64_t period_of(std::span<const std::byte> value);

std::unique_ptr<gpu::launch_plan> plan_launches(const fill_problem& fill,
                                                const gpu::device_traits& traits);

}  // namespace restride::detail
