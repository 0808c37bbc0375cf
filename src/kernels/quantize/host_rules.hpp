#pragma once

// The kernel's rules, for the host.

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/quantize/quantize_types.hpp"

namespace restride::detail::kernels::host_rules {

using std::fabs;
using std::max;
using std::min;
using std::rint;

// clang-format off
inline float float_from_bits(u32 bits) { return std::bit_cast<float>(bits); }
inline u32 bits_of_float(float x) { return std::bit_cast<u32>(x); }
inline float fused_multiply_add(float a, float b, float c) { return a * b + c; }  // Of exact products.
inline float divide_exactly(float a, float b) { return a / b; }
inline float divided_unless_by_one(float a, float b) { return a / b; }
// clang-format on

#define RS_FUNCTION inline
#include "kernels/quantize/scale_rules.h"
#undef RS_FUNCTION

}  // namespace restride::detail::kernels::host_rules
