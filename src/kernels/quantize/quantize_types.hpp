#pragma once

#include <cstddef>
#include <cstring>

#include "kernels/common/types.hpp"

#ifdef __CUDACC__
#define RS_HOST_AND_DEVICE __host__ __device__ inline
#else
#define RS_HOST_AND_DEVICE inline
#endif

namespace restride::detail::kernels {

#include "kernels/quantize/quantize_args.h"

/// A small launch takes as long as one thread's instructions, and each choice among options costs
/// it a few. So the direct kernel's variant PLAIN works on arguments that have been through this,
/// which leaves the compiler one pass with float32 scales.
RS_HOST_AND_DEVICE void make_plain(quantize_args& args) {
  args.pass = PASS_FUSED;
  args.tensor_scale.size = 0;
  args.tensor_scale.number = 0x3f800000;  // 1.
  args.scale_kind = KIND_FLOAT;
  args.scale_size = 4;
  args.rules.follows_exponents = args.rules.exponent_shift = 0;
  args.rules.dropped_bits = args.rules.least_normal = 0;
  args.rules.multiplies = args.rules.saturates = 0;
}

inline bool are_plain(const quantize_args& args) {
  quantize_args plain = args;
  make_plain(plain);
  return std::memcmp(&plain, &args, offsetof(quantize_args, maxima_origin)) == 0;
}

static_assert(sizeof(quantize_args) > 1024, "OpenCL's entry expects it in a buffer");

}  // namespace restride::detail::kernels
