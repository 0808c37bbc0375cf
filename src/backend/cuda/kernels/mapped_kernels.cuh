#pragma once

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

template <class Body, int Sources>
__global__ void __launch_bounds__(Sources == 0 ? slot_kernel_threads : most_slot_kernel_threads,
                                  Sources == 0 ? Body::resident_blocks : 1)
    slot_kernel(u8* destination, const u8* scales, const u8* values, const u8* source_list,
                const u8* destination_list, u32* fault, const u8* source,
                const __grid_constant__ mapped_args args) {
  extern __shared__ uint4 shared[];
  const mapped_arrays all{destination,
                          scales,
                          values,
                          source_list,
                          destination_list,
                          fault,
                          source,
                          find_sources(&args, values, Sources),
                          &args};
  if constexpr (Sources == 0) {
    Body::copy_slots(&all, block_index(), false, shared);
  } else {
    for (u32 block = block_index(); block < args.slots.blocks; block += gridDim.x)
      Body::copy_slots(&all, block, true, shared);
  }
}

template <int Sources, int Conversion, int From, int To = From,
          int Lanes = VECTOR_BYTES / std::max(From, To)>
cuda::compiled_kernel slots() {
  return {{gpu::kernel_family::slots, Conversion, From, To, Lanes, Sources},
          slot_kernel<slot_body<Conversion, From, To, Lanes>, Sources>,
          Sources != 0};
}

template <int Sources, int... Sizes>
cuda::kernel_list every_slot_kernel() {
  return {slots<Sources, CONVERSION_NONE, 8>(),
          slots<Sources, CONVERSION_NONE, 16>(),
          slots<Sources, CONVERSION_NONE, 8, 8, 1>(),
          slots<Sources, CONVERSION_WIDE, 8, 8, 1>(),
          slots<Sources, CONVERSION_NONE, Sizes>()...,
          slots<Sources, CONVERSION_NARROW, Sizes, 1>()...,
          slots<Sources, CONVERSION_NARROW, Sizes, 2>()...,
          slots<Sources, CONVERSION_NARROW, Sizes, 4>()...};
}

}  // namespace restride::detail::kernels
