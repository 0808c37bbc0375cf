#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plan/copy_problem.hpp"

namespace restride::detail {

[[nodiscard]] inline bool is_affine(const copy_options& options) {
  return !options.scale.empty() || !options.bias.empty();
}

/// Whether `simplify` puts scale and bias into `copy_problem::channels`.
[[nodiscard]] inline bool needs_channel_table(dtype source, const copy_options& options) {
  return options.scale.size() > 1 || options.bias.size() > 1 ||
         (source.is_complex() && !options.bias.empty());
}

/// Scale and bias at one index of the channel axis.
[[nodiscard]] inline coefficient coefficient_at(const copy_options& options, std::size_t channel) {
  coefficient result;
  if (!options.scale.empty()) result.scale = options.scale[options.scale.size() > 1 ? channel : 0];
  if (!options.bias.empty()) result.bias = options.bias[options.bias.size() > 1 ? channel : 0];
  return result;
}

/// Moves elements of `size` bytes.
element_operation move_of(std::int64_t size);

/// The simplest form of a copy over any axes: in any order, with any signs, and of extent 1 too.
/// A move may have elements of any size. Index zero of the axes uses `channels[first_channel]`, and
/// only the entries that are used are kept.
copy_problem simplify_axes(const element_operation& operation, std::vector<copy_axis> axes,
                           std::span<const coefficient> channels = {},
                           std::int64_t first_channel = 0);

}  // namespace restride::detail
