#include "backend/cuda/kernels/copy_kernels.cuh"

namespace restride::detail::cuda {

// Between types of one or two bytes, float32 is always the way.
std::vector<compiled_kernel> wide_conversion_kernels() {
  using namespace kernels;
  constexpr int wide = CONVERSION_WIDE;
  return {tile<wide, 1, 4>(), tile<wide, 1, 8>(), tile<wide, 2, 4>(), tile<wide, 2, 8>(),
          tile<wide, 4, 1>(), tile<wide, 4, 2>(), tile<wide, 4, 4>(), tile<wide, 4, 8>(),
          tile<wide, 8, 1>(), tile<wide, 8, 2>(), tile<wide, 8, 4>(), tile<wide, 8, 8>()};
}

}  // namespace restride::detail::cuda
