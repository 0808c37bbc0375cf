#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "backend/cpu/frames/line_kernels.hpp"

namespace restride::detail::cpu {

/// The windows of one axis. They count the places of a walk, which visits the source's pixels, or
/// for a rule that skips pixels each resized pixel's own taps.
class axis_weights {
 public:
  explicit axis_weights(const kernels::axis_rule& rule);
  axis_weights(const axis_weights&) = delete;
  axis_weights& operator=(const axis_weights&) = delete;
  ~axis_weights() = default;

  /// Those of later pixels follow.
  [[nodiscard]] const pair_window* window(std::int64_t pixel) const { return &windows_[pixel]; }
  /// The first pair that the pixel does not need.
  [[nodiscard]] std::int32_t end_of(std::int64_t pixel) const {
    return windows_[pixel].first + windows_[pixel].count;
  }
  /// Places past the end give the last.
  [[nodiscard]] std::int64_t source_at(std::int64_t place) const;

  [[nodiscard]] auto owners() const { return std::tie(weights_, windows_, listed_); }

 private:
  std::int64_t extent_;
  std::vector<pair_weights> weights_;
  std::vector<pair_window> windows_;
  std::vector<std::int32_t> listed_;
};

/// In any one window.
[[nodiscard]] inline std::int64_t most_pairs(const kernels::axis_rule& rule) {
  return rule.most_taps / 2 + 1;
}

}  // namespace restride::detail::cpu
