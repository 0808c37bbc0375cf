#pragma once

// Makes CUDA kernels of the direct and the transposing body, as copy_kernels.cuh does of the
// tile's.

#include "backend/cuda/kernel_list.hpp"
#include "kernels/batch/piece_types.hpp"
#include "kernels/common/prelude.cuh"

namespace restride::detail::kernels {

#include "kernels/batch/find_job.h"
#include "kernels/common/divide.h"
#include "kernels/common/elements.h"
#include "kernels/common/vector_bytes.h"
#include "kernels/copy/axis_groups.h"

template <int CONVERSION, int SOURCE_SIZE, int DESTINATION_SIZE, int LANES>
struct direct_body {
  static constexpr int ITERATIONS = direct_iterations(LANES, SOURCE_SIZE);

  // clang-format off
#include "kernels/common/convert.h"
#include "kernels/copy/lanes.h"
#include "kernels/copy/direct_copy.h"
  // clang-format on
};

template <int CONVERSION, int SOURCE_SIZE, int DESTINATION_SIZE>
struct transposing_body {
  static constexpr int LANES = VECTOR_BYTES / DESTINATION_SIZE;

  // clang-format off
#include "kernels/common/convert.h"
#include "kernels/copy/lanes.h"
#include "kernels/copy/transposing_copy.h"
  // clang-format on
};

// As in the tile kernel, the source is not `__restrict__`.
template <class Body>
__global__ void __launch_bounds__(MAX_TILE_THREADS)
    direct_kernel(const u8* source, u8* destination, const u8* __restrict__ values,
                  const __grid_constant__ direct_args args) {
  Body::copy_directly(source, destination, values, &args);
}

template <class Body>
__global__ void __launch_bounds__(MAX_TILE_THREADS)
    transposing_kernel(const u8* source, u8* destination, const u8* __restrict__ values,
                       const __grid_constant__ transposing_args args) {
  extern __shared__ uint4 staging[];
  Body::copy_transposing(source, destination, values, &args, block_index(),
                         reinterpret_cast<u8*>(staging));
}

// The job goes to shared memory in one trip. Read field by field, it would take many in a row.
template <class Body>
__global__ void __launch_bounds__(MAX_TILE_THREADS)
    batch_transposing_kernel(const u8* __restrict__ values, const u8* source, u8* destination,
                             const __grid_constant__ batch_args batch) {
  extern __shared__ uint4 staging[];
  __shared__ transposing_job job;
  const auto* const words = reinterpret_cast<const u64*>(find_job(values, &batch));
  for (u32 i = thread_index(); i < sizeof job / sizeof(u64); i += block_size())
    reinterpret_cast<u64*>(&job)[i] = words[i];
  block_barrier();
  Body::copy_transposing(source, destination, values + job.channel_table, &job.args,
                         block_index() - job.head.first_block, reinterpret_cast<u8*>(staging));
}

template <int Conversion, int From, int To, int Lanes>
cuda::compiled_kernel direct() {
  return {{gpu::kernel_family::direct, Conversion, From, To, Lanes},
          direct_kernel<direct_body<Conversion, From, To, Lanes>>};
}

template <int Conversion, int From, int To>
cuda::compiled_kernel transposing() {
  return {{gpu::kernel_family::transposing, Conversion, From, To},
          transposing_kernel<transposing_body<Conversion, From, To>>};
}

}  // namespace restride::detail::kernels
