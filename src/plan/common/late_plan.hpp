#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "plan/common/copy_problem.hpp"
#include "plan/common/launch.hpp"

namespace restride::detail::gpu {

/// `plan` itself, unless the operation has late values. Then a small kernel first folds those into
/// the plan's table of scales, which has an entry for each of `channels`.
std::unique_ptr<launch_plan> folding_late_values(std::unique_ptr<launch_plan> plan,
                                                 const element_operation& operation,
                                                 std::span<const std::int64_t> channels,
                                                 const device_traits& traits);

}  // namespace restride::detail::gpu
