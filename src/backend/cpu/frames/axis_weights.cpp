#include "backend/cpu/frames/axis_weights.hpp"

#include <cstdlib>
#include <limits>
#include <span>

#include "kernels/frames/host_taps.hpp"

namespace restride::detail::cpu {

using namespace kernels;

namespace {

/// Cuts weights, the first of which is at `place`, into `parts`.
pair_window cut_weights(std::span<const i32> weights, u32 place, pair_weights* parts) {
  pair_window window{static_cast<i32>(place / 2),
                     static_cast<i32>(place % 2 + weights.size() + 1) / 2,
                     parts,
                     0,
                     0,
                     0};
  i32 largest = 0;
  for (const i32 weight : weights) largest = std::max(largest, std::abs(weight));
  while (largest >> window.shift >= std::numeric_limits<i16>::max()) ++window.shift;
  u32 at = place % 2;
  for (const i32 weight : weights) {
    const i32 coarse = (weight + (1 << window.shift) / 2) >> window.shift;
    const i32 fine = weight - coarse * (1 << window.shift);
    parts[at / 2].coarse[at % 2] = static_cast<i16>(coarse);
    parts[at / 2].fine[at % 2] = static_cast<i16>(fine);
    window.least += std::min(fine, 0) * (LEVELS - 1);
    window.doubt += std::abs(fine) * (LEVELS - 1);
    ++at;
  }
  return window;
}

}  // namespace

axis_weights::axis_weights(const axis_rule& rule)
    : extent_{rule.extent}, weights_(rule.count * most_pairs(rule)) {
  windows_.reserve(rule.count);
  std::vector<i32> whole;
  for_each_window(rule, [&](u32 pixel, const tap_window& window) {
    const double total = total_of(&rule, &window);
    whole.resize(taps_in(&rule, &window));
    for (u32 tap = 0; tap < whole.size(); ++tap) whole[tap] = weight_of(&rule, &window, total, tap);
    const u32 place = rule.skips_pixels != 0 ? pixel * rule.most_taps : window.first;
    windows_.push_back(cut_weights(whole, place, &weights_[pixel * most_pairs(rule)]));
    for (u32 tap = 0; tap < rule.most_taps && rule.skips_pixels != 0; ++tap)
      listed_.push_back(window.first + static_cast<i32>(tap));
  });
}

i64 axis_weights::source_at(i64 place) const {
  const i64 pixel = listed_.empty() ? place : listed_[std::min(place, std::ssize(listed_) - 1)];
  return std::min(pixel, extent_ - 1);
}

}  // namespace restride::detail::cpu
