#include "backend/cuda/kernels/copy_kernels.cuh"
#include "kernels/batch/piece_types.hpp"

namespace restride::detail::kernels {

#include "kernels/batch/find_job.h"

template <int CONVERSION>
struct piece_body {
  static constexpr int LANES = PIECE_LANES;
  // clang-format off
#include "kernels/common/convert.h"
#include "kernels/batch/piece_copy.h"
  // clang-format on
};

template <int CONVERSION, int SOURCE_SIZE, int DESTINATION_SIZE>
struct batch_tile_body {
  static constexpr int LANES = VECTOR_BYTES / DESTINATION_SIZE;
  static constexpr bool SHIFTS_LOADS = true;
  // clang-format off
#include "kernels/common/convert.h"
#include "kernels/copy/lanes.h"
#include "kernels/copy/tile_load.h"
#include "kernels/copy/tile_store.h"
#include "kernels/copy/tile_copy.h"
#include "kernels/batch/batch_tile.h"
  // clang-format on
};

// Every address is an offset from one base, which is passed as both source and destination.
template <class Body>
__global__ void batch_kernel(const u8* __restrict__ values, const u8* __restrict__ source,
                             u8* __restrict__ destination,
                             const __grid_constant__ batch_args batch) {
  const auto* job = reinterpret_cast<const piece_job*>(find_job(values, &batch));
  Body::copy_piece(source, destination, values, &job->piece, block_index() - job->head.first_block);
}

template <class Body>
__global__ void __launch_bounds__(MAX_TILE_THREADS, most_resident_blocks)
    batch_tile_kernel(const u8* __restrict__ source, u8* __restrict__ destination,
                      const u8* __restrict__ tables, const u8* __restrict__ values,
                      const __grid_constant__ tile_batch_args batch) {
  extern __shared__ uint4 staging[];
  Body::copy_batch_tile(source, destination, tables, values, &batch,
                        reinterpret_cast<u8*>(staging));
}

template <int Conversion, int From, int To = From>
cuda::compiled_kernel batch_tile() {
  return {{gpu::kernel_family::batch_tile, Conversion, From, To, true},
          batch_tile_kernel<batch_tile_body<Conversion, From, To>>};
}

}  // namespace restride::detail::kernels

restride::detail::cuda::kernel_list restride::detail::cuda::batch_kernels() {
  using namespace kernels;
  using family = gpu::kernel_family;
  constexpr int move = CONVERSION_NONE;
  constexpr int narrow = CONVERSION_NARROW;
  constexpr int wide = CONVERSION_WIDE;
  return {{{family::batch, move}, batch_kernel<piece_body<move>>},
          {{family::batch, wide}, batch_kernel<piece_body<wide>>},
          batch_tile<move, 1>(),
          batch_tile<move, 2>(),
          batch_tile<move, 4>(),
          batch_tile<move, 8>(),
          batch_tile<move, 16>(),
          batch_tile<narrow, 1, 2>(),
          batch_tile<narrow, 1, 4>()};
}
