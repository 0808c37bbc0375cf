#pragma once

// Include this before any header of Highway's.

// Each target costs build time. These leave AVX-512, AVX2 and SSE4, or NEON, and the portable one.
// The kernels keep vectors in arrays, which SVE and RVV do not allow.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
