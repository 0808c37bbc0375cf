#include "kernels/common/prelude.cuh"
#include "probe/cuda_kernels.hpp"

namespace restride::detail::probing {
namespace {

template <u32 WIDTH>
struct patterns {
  static constexpr u32 BLOCK_THREADS = gpu_geometry.block_threads;
  static constexpr u32 CHAINS = gpu_geometry.chains;
  static constexpr u32 READ_ROWS = gpu_geometry.read_rows(WIDTH);
  static constexpr u32 WRITE_ROWS = gpu_geometry.write_rows(WIDTH);
#include "probe/kernels/probe_words.cuh"
  // The patterns come second.
#include "probe/kernels/probe_patterns.h"
};

template <u32 Pattern, u32 Width>
__global__ void __launch_bounds__(patterns<Width>::BLOCK_THREADS)
    probe_kernel(const u32* __restrict__ source, u32* __restrict__ destination, probe_args args) {
  if constexpr (Pattern >= PROBE_WRITE) {
    patterns<Width>::write_pattern(Pattern, source, destination, args, blockIdx.x, threadIdx.x);
  } else {
    __shared__ u32 total;
    const u32 sum = patterns<Width>::read_pattern(Pattern, source, args, blockIdx.x, threadIdx.x);
    if (threadIdx.x == 0) total = args.seed;
    __syncthreads();
    atomicAdd(&total, sum);
    __syncthreads();
    if (threadIdx.x == 0) destination[blockIdx.x] = total;
  }
}

template <u32 Pattern, u32... Widths>
const void* find(u32 pattern, u32 width) {
  const void* found = nullptr;
  ((found = pattern == Pattern && width == Widths
                ? reinterpret_cast<const void*>(probe_kernel<Pattern, Widths>)
                : found),
   ...);
  return found;
}

template <u32 Pattern>
constexpr auto at_every_width = find<Pattern, 1, 2, 3, 4, 8, 16>;

}  // namespace

const void* cuda_kernel(u32 pattern, int width) {
  for (const auto search :
       {at_every_width<PROBE_SINGLE>, at_every_width<PROBE_LINEAR>, at_every_width<PROBE_RANDOM>,
        at_every_width<PROBE_UNCOALESCED>, at_every_width<PROBE_WRITE>, at_every_width<PROBE_COPY>,
        find<PROBE_TRIAD, 4>, find<PROBE_STRIDED, 1>, find<PROBE_CHASE, 1>, find<PROBE_FILL, 1>,
        find<PROBE_LINK, 1>, find<PROBE_COUNT, 1>}) {
    if (const void* kernel = search(pattern, width)) return kernel;
  }
  return nullptr;
}

}  // namespace restride::detail::probing
