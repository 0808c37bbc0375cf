#pragma once

#include <functional>
#include <string>

#include "plan/copy/gpu/launch_cost.hpp"
#include "plan/copy/gpu/tableless_copy.hpp"

namespace restride::detail::gpu {

/// One way for the direct kernel to make a copy.
struct direct_design {
  int lanes = 1;
  int iterations = 1;
  int threads = 0;

  [[nodiscard]] launch encode(const tableless_copy& copy) const;
  [[nodiscard]] std::string describe(const tableless_copy& copy) const;
};

/// There is always one.
void for_each_direct_design(
    const tableless_copy& copy, const device_traits& traits,
    const std::function<void(const direct_design&, const kernel_work&)>& visit);

}  // namespace restride::detail::gpu
