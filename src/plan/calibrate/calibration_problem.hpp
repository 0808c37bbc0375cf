#pragma once

// A copy whose scale, bias, mean and deviation are arrays. The operands are the source, the
// destination and those four. The host bytes are four doubles, for those that are no arrays.

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernels/scales/fold_types.hpp"
#include "plan/common/copy_problem.hpp"
#include "plan/common/launch.hpp"

namespace restride::detail {

struct calibration_axis {
  std::int64_t extent = 1;
  std::array<std::int64_t, kernels::CALIBRATED_OPERANDS> strides{};
};

struct calibration_problem {
  element_operation operation;
  std::array<std::optional<dtype>, kernels::FOLDED_VALUES> arrays{};
  bool has_bias = false;
  /// At least two. The columns come first, and then the frames, along which no array varies.
  std::vector<calibration_axis> axes{};

  [[nodiscard]] auto owners() const { return std::tie(axes); }
};

/// The arrays have been broadcast to the destination's shape, which has elements.
calibration_problem simplify_calibration(const layout& source, const layout& destination,
                                         std::span<const std::optional<layout>> arrays,
                                         const copy_options& options);

std::unique_ptr<gpu::launch_plan> plan_launches(const calibration_problem& problem,
                                                const gpu::device_traits& traits);

}  // namespace restride::detail
