#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/common/copy_problem.hpp"

namespace restride::detail {

[[nodiscard]] inline bool is_affine(const copy_options& options) {
  return !options.scale.empty() || !options.bias.empty() || options.calibration != nullptr;
}

/// Whether `simplify` may fill `copy_problem::channels`.
[[nodiscard]] inline bool needs_channel_table(dtype source, const copy_options& options) {
  return options.scale.size() > 1 || options.bias.size() > 1 || options.late != nullptr ||
         (source.is_complex() && !options.bias.empty());
}

/// Moves elements of `size` bytes.
element_operation move_of(std::int64_t size);

element_operation operation_for(dtype source, dtype destination, const copy_options& options);

/// One entry for each channel, or for each part of each channel of a complex source.
std::vector<std::int64_t> channel_table(dtype source, const copy_options& options);

/// The simplest form of a copy over any axes: in any order, with any signs, and of extent 1 too.
/// A move may have elements of any size. Index zero of the axes uses `channels[first_channel]`, and
/// only the entries that are used are kept.
copy_problem simplify_axes(const element_operation& operation, std::vector<copy_axis> axes,
                           std::span<const std::int64_t> channels = {},
                           std::int64_t first_channel = 0);

}  // namespace restride::detail
