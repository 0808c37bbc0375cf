#pragma once

#include <array>
#include <optional>
#include <vector>

#include <restride/copy.hpp>

namespace RESTRIDE_EXPORT restride {
namespace detail {

/// The scale, bias, mean and deviation of `normalized`, some of which a GPU reads when the work
/// runs. So nothing waits for them, and each replay of a graph has their values of that time.
struct late_values {
  static constexpr int count = 4;

  /// Each is absent if it is empty. Where it is on the device, only their number counts.
  std::array<std::vector<double>, count> on_host{};
  /// Real numbers, of rank 1. The caller keeps their memory until the work has finished.
  std::array<std::optional<any_const_view>, count> on_device{};
};

/// Options for a copy or a mapped copy within the values' GPU. Their `scale` holds each channel's
/// number, so whatever picks or repeats channels works as it does on scales.
[[nodiscard]] copy_options with_late_values(copy_options options, late_values values);

}  // namespace detail
}  // namespace RESTRIDE_EXPORT restride
