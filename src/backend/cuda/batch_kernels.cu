#include "backend/cuda/batch_kernels.hpp"
#include "backend/cuda/copy_kernels.cuh"
#include "kernels/piece_types.hpp"

#define RS_PIECE

namespace restride::detail::kernels {

template <int CONVERSION>
struct piece_body {
  static constexpr int LANES = PIECE_LANES;
  static constexpr int SOURCE_SIZE = 0;
  // clang-format off
#include "kernels/convert.h"
#include "kernels/plain_copy.h"
#include "kernels/piece_copy.h"
  // clang-format on
};

template <int CONVERSION, int SOURCE_SIZE, int DESTINATION_SIZE>
struct batch_tile_body {
  static constexpr int LANES = VECTOR_BYTES / DESTINATION_SIZE;
  static constexpr bool SHIFTS_LOADS = true;
  // clang-format off
#include "kernels/convert.h"
#include "kernels/tile_load.h"
#include "kernels/tile_store.h"
#include "kernels/batch_tile.h"
  // clang-format on
};

// Every address is an offset from one base, which is passed as both source and destination.
template <class Body>
__global__ void batch_kernel(const u8* __restrict__ source, u8* __restrict__ destination,
                             const u8* __restrict__ tables,
                             const __grid_constant__ batch_args batch) {
  const batch_job* job = Body::find_job(tables, &batch);
  Body::copy_piece(source, destination, tables, &job->piece, block_index() - job->first_block,
                   false, nullptr, nullptr, nullptr);
}

template <class Body>
__global__ void indexed_kernel(const u8* __restrict__ source, u8* __restrict__ destination,
                               const u8* __restrict__ tables, const u8* __restrict__ indices,
                               u32* fault, const __grid_constant__ piece_args piece,
                               const __grid_constant__ list_args list) {
  Body::copy_piece(source, destination, tables, &piece, block_index(), list.index_size != 0,
                   indices, &list, fault);
}

template <class Body>
__global__ void __launch_bounds__(MAX_TILE_THREADS, most_resident_blocks)
    batch_tile_kernel(const u8* __restrict__ source, u8* __restrict__ destination,
                      const u8* __restrict__ tables, const __grid_constant__ copy_args args,
                      const __grid_constant__ tile_batch_args batch) {
  extern __shared__ uint4 staging[];
  Body::copy_batch_tile(source, destination, tables, &args, &batch, reinterpret_cast<u8*>(staging));
}

template <int Conversion, int From, int To = From>
cuda::compiled_kernel batch_tile() {
  return {{gpu::kernel_family::tile, Conversion, From, To, true},
          reinterpret_cast<const void*>(batch_tile_kernel<batch_tile_body<Conversion, From, To>>)};
}

using moving = piece_body<CONVERSION_NONE>;
using converting = piece_body<CONVERSION_WIDE>;

}  // namespace restride::detail::kernels

namespace restride::detail::cuda {

const void* batch_kernel(bool converts) {
  return reinterpret_cast<const void*>(converts ? kernels::batch_kernel<kernels::converting>
                                                : kernels::batch_kernel<kernels::moving>);
}

const void* indexed_kernel(bool converts) {
  return reinterpret_cast<const void*>(converts ? kernels::indexed_kernel<kernels::converting>
                                                : kernels::indexed_kernel<kernels::moving>);
}

std::vector<compiled_kernel> batch_tile_kernels() {
  using namespace kernels;
  constexpr int move = CONVERSION_NONE;
  constexpr int narrow = CONVERSION_NARROW;
  return {batch_tile<move, 1>(),     batch_tile<move, 2>(),  batch_tile<move, 4>(),
          batch_tile<move, 8>(),     batch_tile<move, 16>(), batch_tile<narrow, 1, 2>(),
          batch_tile<narrow, 1, 4>()};
}

}  // namespace restride::detail::cuda
