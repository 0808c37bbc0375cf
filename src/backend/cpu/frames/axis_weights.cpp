#include "backend/cpu/frames/axis_weights.hpp"

#include "kernels/frames/host_taps.hpp"

namespace restride::detail::cpu {

using namespace kernels;

axis_weights::axis_weights(const axis_rule& rule)
    : extent_{rule.extent}, weights_(rule.count * most_pairs(rule)) {
  windows_.reserve(rule.count);
  for_each_window(rule, [&](u32 pixel, const tap_window& window) {
    const u32 place = rule.skips_pixels != 0 ? pixel * rule.most_taps : window.first;
    const u32 taps = taps_in(&rule, &window);
    const double total = total_of(&rule, &window);
    pair_weights* const own = &weights_[pixel * most_pairs(rule)];
    for (u32 tap = 0, at = place % 2; tap < taps; ++tap, ++at) {
      const i32 weight = weight_of(&rule, &window, total, tap);
      own[at / 2].low[at % 2] = static_cast<i16>(weight & ((1 << low_weight_bits) - 1));
      own[at / 2].high[at % 2] = static_cast<i16>(weight >> low_weight_bits);
    }
    windows_.push_back(
        {static_cast<i32>(place / 2), static_cast<i32>(place % 2 + taps + 1) / 2, own});
    for (u32 tap = 0; tap < rule.most_taps && rule.skips_pixels != 0; ++tap)
      listed_.push_back(window.first + static_cast<i32>(tap));
  });
}

i64 axis_weights::source_at(i64 place) const {
  const i64 pixel = listed_.empty() ? place : listed_[std::min(place, std::ssize(listed_) - 1)];
  return std::min(pixel, extent_ - 1);
}

}  // namespace restride::detail::cpu
