// Makes CUDA kernels of the strip body and the pixel body.

#include "backend/cuda/kernel_list.hpp"
#include "kernels/frames/frame_types.hpp"
#include "kernels/frames/prelude.cuh"

namespace restride::detail::kernels {

// clang-format off
#include "kernels/common/elements.h"
#include "kernels/frames/taps.h"
#include "kernels/frames/weight_words.h"
#include "kernels/frames/frame_arrays.h"
// clang-format on

template <int CHANNELS>
struct strip_body {
  // clang-format off
#include "kernels/frames/strip_load.h"
#include "kernels/frames/strip_split.h"
#include "kernels/frames/strip_store.h"
#include "kernels/frames/strip_resize.h"
  // clang-format on
  RS_FUNCTION void run(const frame_arrays* all, u8* shared) { resize_strip(all, shared); }
};

struct pixel_body {
#include "kernels/frames/pixel_resize.h"
  RS_FUNCTION void run(const frame_arrays* all, u8* shared) { resize_pixel(all, shared); }
};

template <class Body>
__global__ void __launch_bounds__(most_strip_threads, 3)
    frame_kernel(u8* destination, const u8* values, const u8* tables, const u8* source,
                 const u8* source_u, const u8* source_v, const __grid_constant__ frame_args args) {
  extern __shared__ uint4 shared[];
  const frame_arrays all{destination, values, tables, source, source_u, source_v, &args};
  Body::run(&all, reinterpret_cast<u8*>(shared));
}

template <int Channels>
cuda::compiled_kernel strips() {
  return {{gpu::kernel_family::resize_strips, Channels}, frame_kernel<strip_body<Channels>>};
}

}  // namespace restride::detail::kernels

restride::detail::cuda::kernel_list restride::detail::cuda::frame_kernels() {
  using namespace kernels;
  return {strips<1>(), strips<2>(), strips<3>(), strips<4>(),
          compiled_kernel{gpu::kernel_family::resize_pixels, frame_kernel<pixel_body>}};
}
