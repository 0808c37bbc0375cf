// Makes CUDA kernels of the shared bodies. Each is included in a template whose parameters are the
// names that OpenCL gets as -D options.

#include "backend/cuda/stats_kernels.hpp"
#include "kernels/stats/prelude.cuh"

namespace restride::detail::kernels {
namespace {

// The order of the bodies matters.
// clang-format off
#include "kernels/stats/moments.h"
#include "kernels/stats/output.h"
#include "kernels/stats/read.h"

template <int SIZE, bool COLUMNS>
struct integer_body {
#include "kernels/stats/batch.h"
#include "kernels/stats/tally_integers.h"
#include "kernels/stats/team.h"
#include "kernels/stats/reduce.h"
};

template <int SIZE, bool COLUMNS, bool BFLOAT>
struct float_body {
#include "kernels/stats/batch.h"
#include "kernels/stats/tally_floats.h"
#include "kernels/stats/team.h"
#include "kernels/stats/reduce.h"
};

template <int SIZE, bool COLUMNS, bool INTEGER>
struct wide_body {
#include "kernels/stats/batch.h"
#include "kernels/stats/tally_wide.h"
#include "kernels/stats/team.h"
#include "kernels/stats/reduce.h"
};

struct merge_body {
#include "kernels/stats/merge_shares.h"
#include "kernels/stats/team.h"
#include "kernels/stats/merge.h"
};
// clang-format on

template <class Body, bool Columns>
__global__ void __launch_bounds__(STATS_THREADS,
                                  Columns ? COLUMN_BLOCKS_PER_UNIT : ROW_BLOCKS_PER_UNIT)
    reduce(const u8* __restrict__ source, moments* parts, const __grid_constant__ destinations to,
           const __grid_constant__ stats_args args) {
  __shared__ typename Body::share shares[STATS_THREADS];
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  Body::reduce_block(source, parts, &to, &args, args.axes, shares);
}

__global__ void merge(const moments* parts, const __grid_constant__ destinations to,
                      const __grid_constant__ merge_args args) {
  __shared__ moments shares[STATS_THREADS];
#if __CUDA_ARCH__ >= 900
  // It may have been started before the parts are written.
  cudaGridDependencySynchronize();
#endif
  merge_body::merge_block(parts, &to, &args, shares);
}

__global__ void plain_read(const u8* __restrict__ source, u64 vectors, u32* sink, u32 never) {
  read_block(source, vectors, sink, never);
}

struct compiled_reduce {
  gpu::stats_variant variant;
  const void* function;
};

template <class Body, bool Columns>
compiled_reduce compile(gpu::tally_kind tally, int size) {
  return {{tally, size, Columns}, reinterpret_cast<const void*>(reduce<Body, Columns>)};
}

template <bool C>
const auto& reduce_kernels() {
  using kind = gpu::tally_kind;
  static const compiled_reduce all[] = {compile<integer_body<1, C>, C>(kind::integers, 1),
                                        compile<integer_body<2, C>, C>(kind::integers, 2),
                                        compile<float_body<2, C, false>, C>(kind::floats, 2),
                                        compile<float_body<2, C, true>, C>(kind::bfloats, 2),
                                        compile<float_body<4, C, false>, C>(kind::floats, 4),
                                        compile<wide_body<4, C, true>, C>(kind::wide_integers, 4),
                                        compile<wide_body<8, C, true>, C>(kind::wide_integers, 8),
                                        compile<wide_body<8, C, false>, C>(kind::wide_floats, 8)};
  return all;
}

}  // namespace
}  // namespace restride::detail::kernels

namespace restride::detail::cuda {

const void* find_reduce_kernel(gpu::stats_variant variant) {
  for (const auto& kernel :
       variant.columns ? kernels::reduce_kernels<true>() : kernels::reduce_kernels<false>()) {
    if (kernel.variant.tally == variant.tally && kernel.variant.size == variant.size) {
      return kernel.function;
    }
  }
  return nullptr;
}

const void* merge_kernel() {
  return reinterpret_cast<const void*>(kernels::merge);
}

const void* read_kernel() {
  return reinterpret_cast<const void*>(kernels::plain_read);
}

std::vector<const void*> all_stats_kernels() {
  std::vector<const void*> all{merge_kernel(), read_kernel()};
  for (const auto& kernel : kernels::reduce_kernels<false>()) all.push_back(kernel.function);
  for (const auto& kernel : kernels::reduce_kernels<true>()) all.push_back(kernel.function);
  return all;
}

}  // namespace restride::detail::cuda
