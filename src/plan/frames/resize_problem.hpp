#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <restride/frames.hpp>

#include "kernels/frames/frame_types.hpp"
#include "plan/common/launch.hpp"

namespace restride::detail {

/// One image to resize, or all those of a batch.
struct resize_job {
  /// Each plane's origin counts from its operand. `staged_pitch` is left to the GPU's planner.
  kernels::frame_job frame;
  std::array<std::int32_t, MOST_CHANNELS> operands;  ///< Of each plane.
};

/// Frames that are resized into at least one image. The operands are the destination, and then each
/// source's views. The host bytes are each channel's 256 levels, as the destination's elements.
struct resize_problem {
  /// `destination` has the axes (N, H, W, C). All has been checked, but for `how.shorter_side`.
  /// Any crops have been cut. Only the images that are `mirrored`, or only the others, get jobs.
  /// For the former, the destination has been flipped.
  resize_problem(std::string_view operation, std::span<const frame_layout> sources,
                 const layout& destination, const resize_options& how, bool mirrored = false);

  std::vector<resize_job> jobs;
  std::int64_t images_per_job = 1;  ///< With more than one, there is one job.
  bool has_one_source;
  image_size size;
  std::int64_t channels;
  std::int64_t element_size;
  /// The destination's, in bytes.
  std::int64_t image_stride;
  std::int64_t row_stride;
  std::int64_t column_stride;
  std::int64_t channel_stride;
  std::array<std::uint8_t, MOST_CHANNELS> fill{};
};

/// One of a frame's views, with the axes (N, H, W, C).
[[nodiscard]] layout view_layout(const frame_layout& source, int view);

[[nodiscard]] bool same_rule(const kernels::axis_rule& a, const kernels::axis_rule& b);

std::unique_ptr<gpu::launch_plan> plan_launches(const resize_problem& problem,
                                                const gpu::device_traits& traits);

}  // namespace restride::detail
