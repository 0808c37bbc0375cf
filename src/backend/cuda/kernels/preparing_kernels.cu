// Makes CUDA kernels of the small bodies that run ahead of a copy.

#include "backend/cuda/kernel_list.hpp"
#include "kernels/common/prelude.cuh"
#include "kernels/mapped/mapped_types.hpp"
#include "kernels/scales/fold_types.hpp"

namespace restride::detail::kernels {
namespace {

// clang-format off
#include "kernels/common/elements.h"
#include "kernels/mapped/index_list.h"
#include "kernels/mapped/find_repeats.h"

struct fold_body {
  static constexpr int CONVERSION = CONVERSION_WIDE;
  static constexpr int LANES = 1;
#include "kernels/common/convert.h"
#include "kernels/scales/fold_scales.h"
};
// clang-format on

__global__ void __launch_bounds__(repeats_kernel_threads)
    repeats_kernel(u8* scratch, const u8* source_list, const u8* destination_list, u32* fault,
                   const __grid_constant__ repeats_args args) {
  find_repeats(scratch, source_list, destination_list, fault, &args);
}

__global__ void fold_kernel(u8* pairs, const u8* values, const u8* scale, const u8* bias,
                            const u8* mean, const u8* deviation,
                            const __grid_constant__ fold_args args) {
  fold_body::fold_scales(pairs, values, scale, bias, mean, deviation, &args);
}

}  // namespace
}  // namespace restride::detail::kernels

restride::detail::cuda::kernel_list restride::detail::cuda::preparing_kernels() {
  return {{gpu::kernel_family::find_repeats, kernels::repeats_kernel},
          {gpu::kernel_family::fold_scales, kernels::fold_kernel}};
}
