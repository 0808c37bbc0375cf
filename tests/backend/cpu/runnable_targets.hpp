#pragma once

#include <cstdint>
#include <vector>

#include "backend/cpu/simd_targets.hpp"
// This must follow the choice of targets.
#include <hwy/targets.h>

namespace restride::test {

/// Those that the library has and this processor runs, the best first.
inline std::vector<std::int64_t> simd_targets() {
  return hwy::SupportedAndGeneratedTargets();
}

}  // namespace restride::test
