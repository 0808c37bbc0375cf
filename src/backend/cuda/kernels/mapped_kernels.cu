// Makes CUDA kernels of the slot body and the row body.

#include "backend/cuda/kernel_list.hpp"
#include "kernels/common/prelude.cuh"
#include "kernels/mapped/mapped_types.hpp"

namespace restride::detail::kernels {

// clang-format off
#include "kernels/common/divide.h"
#include "kernels/common/elements.h"
#include "kernels/common/vector_bytes.h"
#include "kernels/mapped/index_list.h"
#include "kernels/mapped/locate.h"
// clang-format on

template <int CONVERSION, int SOURCE_SIZE, int DESTINATION_SIZE, int LANES>
struct slot_body {
  static constexpr int ITERATIONS = slot_kernel_iterations;
  static constexpr int resident_blocks =
      blocks_that_fit(CONVERSION == CONVERSION_NONE ? 9 : 8, slot_kernel_threads);

  // clang-format off
#include "kernels/common/convert.h"
#include "kernels/copy/lanes.h"
#include "kernels/mapped/lane_values.h"
#include "kernels/mapped/slot_values.h"
#include "kernels/mapped/slot_copy.h"
  // clang-format on
};

template <int CONVERSION, int UNIT>
struct row_body {
  static constexpr int resident_blocks =
      blocks_that_fit(CONVERSION == CONVERSION_NONE ? 6 : 4, MAX_TILE_THREADS);
  static constexpr int LANES = row_kernel_lanes;

  // clang-format off
#include "kernels/common/convert.h"
#include "kernels/mapped/lane_values.h"
#include "kernels/mapped/row_copy.h"
  // clang-format on
};

template <class Body>
__global__ void __launch_bounds__(slot_kernel_threads, Body::resident_blocks)
    slot_kernel(u8* destination, const u8* values, const u8* indices, u32* fault, const u8* source,
                const __grid_constant__ mapped_args args) {
  extern __shared__ uint4 shared[];
  const mapped_arrays all{destination, values, indices, fault, source, &args};
  Body::copy_slots(&all, shared);
}

template <class Body>
__global__ void __launch_bounds__(MAX_TILE_THREADS, Body::resident_blocks)
    row_kernel(u8* destination, const u8* values, const u8* indices, u32* fault, const u8* source,
               const __grid_constant__ mapped_args args) {
  extern __shared__ uint4 shared[];
  const mapped_arrays all{destination, values, indices, fault, source, &args};
  Body::copy_rows(&all, reinterpret_cast<u8*>(shared));
}

template <int Conversion, int From, int To = From, int Lanes = VECTOR_BYTES / std::max(From, To)>
cuda::compiled_kernel slots() {
  return {{gpu::kernel_family::slots, Conversion, From, To, Lanes},
          slot_kernel<slot_body<Conversion, From, To, Lanes>>};
}

template <int Conversion, int Unit = 0>
cuda::compiled_kernel rows() {
  return {{gpu::kernel_family::rows, Conversion, Unit}, row_kernel<row_body<Conversion, Unit>>};
}

template <int... Sizes>
void add_small_elements(cuda::kernel_list& all) {
  all.insert(all.end(),
             {rows<CONVERSION_NONE, Sizes>()..., slots<CONVERSION_NONE, Sizes>()...,
              slots<CONVERSION_NARROW, Sizes, 1>()..., slots<CONVERSION_NARROW, Sizes, 2>()...,
              slots<CONVERSION_NARROW, Sizes, 4>()...});
}

}  // namespace restride::detail::kernels

restride::detail::cuda::kernel_list restride::detail::cuda::mapped_kernels() {
  using namespace kernels;
  kernel_list all{slots<CONVERSION_NONE, 8>(),       slots<CONVERSION_NONE, 16>(),
                  slots<CONVERSION_NONE, 8, 8, 1>(), slots<CONVERSION_WIDE, 8, 8, 1>(),
                  rows<CONVERSION_NARROW>(),         rows<CONVERSION_WIDE>()};
  add_small_elements<1, 2, 4>(all);
  return all;
}
