#pragma once

#include "kernels/common/types.hpp"

namespace restride::detail::kernels {

#include "kernels/quantize/quantize_args.h"

static_assert(sizeof(quantize_args) > 1024, "OpenCL's entry expects it in a buffer");

}  // namespace restride::detail::kernels
