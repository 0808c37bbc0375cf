#pragma once

#include <cstddef>
#include <cstring>

#include <restride/detail/host_device.hpp>

#include "kernels/common/types.hpp"

namespace restride::detail::kernels {

#include "kernels/quantize/quantize_args.h"

/// float32, with no rule of their own for rounding.
RESTRIDE_DETAIL_HOST_DEVICE inline void make_scales_plain(quantize_args& args) {
  args.scale_kind = KIND_FLOAT;
  args.scale_size = 4;
  args.rules.follows_exponents = args.rules.exponent_shift = 0;
  args.rules.dropped_bits = args.rules.least_normal = 0;
  args.rules.multiplies = args.rules.saturates = 0;
}

inline bool has_plain_scales(const quantize_args& args) {
  quantize_args plain = args;
  make_scales_plain(plain);
  return std::memcmp(&plain, &args, offsetof(quantize_args, maxima_origin)) == 0;
}

/// A small launch takes as long as one thread's instructions, and each choice among options costs
/// it a few. So the direct kernel's variant PLAIN works on arguments that have been through this,
/// which leaves the compiler one pass with float32 scales.
RESTRIDE_DETAIL_HOST_DEVICE inline void make_plain(quantize_args& args) {
  args.pass = PASS_FUSED;
  args.tensor_scale.size = 0;
  args.tensor_scale.number = 0x3f800000;  // 1.
  make_scales_plain(args);
}

static_assert(sizeof(quantize_args) > 1024, "OpenCL's entry expects it in a buffer");

}  // namespace restride::detail::kernels
