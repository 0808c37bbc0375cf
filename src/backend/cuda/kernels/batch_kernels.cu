#include "backend/cuda/kernel_list.hpp"
#include "kernels/batch/piece_types.hpp"
#include "kernels/common/prelude.cuh"

namespace restride::detail::kernels {

#include "kernels/batch/find_job.h"
#include "kernels/common/divide.h"
#include "kernels/common/elements.h"

template <int CONVERSION>
struct piece_body {
  static constexpr int LANES = PIECE_LANES;
  // clang-format off
#include "kernels/common/convert.h"
#include "kernels/batch/piece_copy.h"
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

}  // namespace restride::detail::kernels

restride::detail::cuda::kernel_list restride::detail::cuda::batch_kernels() {
  using namespace kernels;
  using family = gpu::kernel_family;
  constexpr int move = CONVERSION_NONE;
  constexpr int wide = CONVERSION_WIDE;
  return {{{family::batch, move}, batch_kernel<piece_body<move>>},
          {{family::batch, wide}, batch_kernel<piece_body<wide>>}};
}
