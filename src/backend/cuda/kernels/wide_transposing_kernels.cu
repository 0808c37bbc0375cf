#include "backend/cuda/kernels/tableless_kernels.cuh"

// Between types of one or two bytes, float32 is always the way.
restride::detail::cuda::kernel_list restride::detail::cuda::wide_transposing_kernels() {
  using namespace kernels;
  constexpr int wide = CONVERSION_WIDE;
  return {transposing<wide, 1, 4>(), transposing<wide, 1, 8>(), transposing<wide, 2, 4>(),
          transposing<wide, 2, 8>(), transposing<wide, 4, 1>(), transposing<wide, 4, 2>(),
          transposing<wide, 4, 4>(), transposing<wide, 4, 8>(), transposing<wide, 8, 1>(),
          transposing<wide, 8, 2>(), transposing<wide, 8, 4>(), transposing<wide, 8, 8>()};
}
