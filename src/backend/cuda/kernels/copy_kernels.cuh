#pragma once

// Makes CUDA kernels of the shared bodies. Each is included in a template whose parameters are the
// names that OpenCL gets as -D options.

#include "backend/cuda/kernel_list.hpp"
#include "kernels/common/prelude.cuh"

namespace restride::detail::kernels {

#include "kernels/common/divide.h"
#include "kernels/common/elements.h"
#include "kernels/common/vector_bytes.h"
#include "kernels/common/walk.h"
#include "kernels/copy/tile_slots.h"

template <int CONVERSION, int SOURCE_SIZE, int DESTINATION_SIZE, bool SHIFTS_LOADS>
struct tile_body {
  static constexpr int LANES = VECTOR_BYTES / DESTINATION_SIZE;
  static constexpr bool needs_registers = (CONVERSION == CONVERSION_NARROW && LANES > 8) ||
                                          (CONVERSION == CONVERSION_WIDE && LANES > 4);
  // clang-format off
#include "kernels/common/convert.h"
#include "kernels/copy/lanes.h"
#include "kernels/copy/tile_load.h"
#include "kernels/copy/tile_store.h"
#include "kernels/copy/tile_copy.h"
  // clang-format on
};

// Loads in flight hide the memory's latency, so registers are capped to fit this many blocks.
constexpr int most_resident_blocks = blocks_that_fit(5, MAX_TILE_THREADS);

// The source is not `__restrict__`, which would let its loads move ahead of the wait for the kernel
// that writes it.
template <class Body>
__global__ void __launch_bounds__(MAX_TILE_THREADS,
                                  Body::needs_registers ? 4 : most_resident_blocks)
    tile_kernel(const u8* source, u8* destination, const u8* __restrict__ tables,
                const u8* __restrict__ values, const __grid_constant__ copy_args args) {
  extern __shared__ uint4 staging[];
  Body::copy_tile(source, destination, tables, values, &args, reinterpret_cast<u8*>(staging));
}

template <int Conversion, int From, int To, bool ShiftsLoads = true>
cuda::compiled_kernel tile() {
  return {{gpu::kernel_family::tile, Conversion, From, To, ShiftsLoads},
          tile_kernel<tile_body<Conversion, From, To, ShiftsLoads>>};
}

}  // namespace restride::detail::kernels
