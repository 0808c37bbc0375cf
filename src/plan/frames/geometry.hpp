#pragma once

// Where a resized image lies in its result, and which source pixels make each of its own.

#include <string_view>

#include <restride/frames.hpp>

#include "kernels/frames/frame_types.hpp"

namespace restride::detail {

[[nodiscard]] inline bool is_crop(resize_fit fit) {
  return fit == resize_fit::crop || fit == resize_fit::crop_floor;
}

/// For sizes that have been checked. Throws `shape_error` if `shorter_side` does not suit them.
[[nodiscard]] image_placement place_image(std::string_view operation, image_size source,
                                          image_size result, const resize_options& how);

/// One axis of an image or of a box.
struct resized_axis {
  std::int64_t source_extent;
  float from;  ///< Pillow holds a box in float32.
  float to;
  std::int64_t resized_extent;
  std::int64_t offset;  ///< Of the resized image in the result.
  std::int64_t result_extent;
};

[[nodiscard]] kernels::axis_rule rule_of(const resized_axis& axis, const resize_options& how);

}  // namespace restride::detail
