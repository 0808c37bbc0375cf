#include "backend/cuda/kernels/copy_kernels.cuh"

namespace restride::detail::cuda {

std::vector<compiled_kernel> narrow_conversion_kernels() {
  using namespace kernels;
  constexpr int lean = CONVERSION_LEAN;
  constexpr int narrow = CONVERSION_NARROW;
  return {tile<lean, 1, 1>(),   tile<lean, 2, 1>(),   tile<lean, 4, 1>(),   tile<narrow, 1, 1>(),
          tile<narrow, 1, 2>(), tile<narrow, 1, 4>(), tile<narrow, 2, 1>(), tile<narrow, 2, 2>(),
          tile<narrow, 2, 4>(), tile<narrow, 4, 1>(), tile<narrow, 4, 2>(), tile<narrow, 4, 4>()};
}

}  // namespace restride::detail::cuda
