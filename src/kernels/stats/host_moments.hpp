#pragma once

// The kernels' arithmetic of moments, for the host.

#include <cmath>

#include "kernels/stats/types.hpp"

namespace restride::detail::kernels {

using std::fabs, std::fma, std::rint, std::sqrt;

#define RS_FUNCTION inline
#include "kernels/stats/moments.h"
#undef RS_FUNCTION

}  // namespace restride::detail::kernels
