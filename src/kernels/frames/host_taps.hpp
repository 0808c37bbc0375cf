#pragma once

// The kernels' taps and weights, for the host.

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/frames/frame_types.hpp"

namespace restride::detail::kernels {

using std::fabs;
using std::max;
using std::min;
using std::rint;

inline double double_from_bits(u64 bits) {
  return std::bit_cast<double>(bits);
}

#define RS_FUNCTION inline
#define RS_LOCAL
#define RS_HAS_FLOAT64 1
#define RS_UNROLL
#define RS_NO_UNROLL
#include "kernels/frames/taps.h"
#include "kernels/frames/weight_words.h"
#undef RS_FUNCTION
#undef RS_LOCAL
#undef RS_HAS_FLOAT64
#undef RS_UNROLL
#undef RS_NO_UNROLL

/// Calls `visit(pixel, window)` for each resized pixel in turn.
template <class Visit>
void for_each_window(const axis_rule& rule, const Visit& visit) {
  double position = double_from_bits(rule.start);
  for (u32 pixel = 0; pixel < rule.count; ++pixel) {
    visit(pixel, window_of(&rule, pixel, position));
    position = position_after(&rule, position, 1);
  }
}

}  // namespace restride::detail::kernels
