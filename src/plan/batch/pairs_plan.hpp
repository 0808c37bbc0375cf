#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "kernels/batch/piece_types.hpp"
#include "plan/batch/batch_problem.hpp"

namespace restride::detail::gpu {

/// What a batch's plans know of where the pairs lie.
class pairs_plan : public launch_plan {
 protected:
  explicit pairs_plan(const batch_placement& placement) : buffers_{placement.buffers} {
    values = tabulated::values_and_addresses;
    for (std::size_t pair = 0; pair < buffers_.size() / 2; ++pair) {
      groups_[{buffers_[2 * pair], buffers_[2 * pair + 1]}].push_back(pair);
    }
  }

  /// From the base that the kernel is given for an operand, to its first element.
  [[nodiscard]] std::int64_t origin_of(const bindings& run, std::size_t operand) const {
    return run.operands[operand] - address{run.operands[buffers_[operand]].base};
  }

  std::vector<std::int32_t> buffers_;
  std::map<std::pair<std::int32_t, std::int32_t>, std::vector<std::size_t>>
      groups_;  ///< The pairs, by their buffers.
};

/// For pairs of any shapes and types.
std::unique_ptr<launch_plan> plan_jobs(const batch_problem& batch, const device_traits& traits);

}  // namespace restride::detail::gpu
