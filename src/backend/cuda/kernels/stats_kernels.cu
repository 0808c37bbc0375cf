// Makes CUDA kernels of the shared bodies. Each is included in a template whose parameters are the
// names that OpenCL gets as -D options.

#include "backend/cuda/kernel_list.hpp"
#include "kernels/stats/prelude.cuh"

namespace restride::detail::kernels {
namespace {

// The order of the bodies matters.
// clang-format off
#include "kernels/common/divide.h"
#include "kernels/common/elements.h"
#include "kernels/stats/moments.h"
#include "kernels/stats/output.h"
#include "kernels/stats/read.h"

template <int SIZE, bool COLUMNS>
struct integer_body {
#include "kernels/stats/share_integers.h"
#include "kernels/stats/batch.h"
#include "kernels/stats/tally_integers.h"
#include "kernels/stats/subgroup.h"
#include "kernels/stats/reduce.h"
#include "kernels/stats/merge.h"
};

template <int SIZE, bool COLUMNS, bool BFLOAT>
struct float_body {
#include "kernels/stats/share_floats.h"
#include "kernels/stats/batch.h"
#include "kernels/stats/tally_floats.h"
#include "kernels/stats/subgroup.h"
#include "kernels/stats/reduce.h"
#include "kernels/stats/merge.h"
};

template <int SIZE, bool COLUMNS, bool INTEGER>
struct wide_body {
#include "kernels/stats/share_moments.h"
#include "kernels/stats/batch.h"
#include "kernels/stats/tally_wide.h"
#include "kernels/stats/subgroup.h"
#include "kernels/stats/reduce.h"
#include "kernels/stats/merge.h"
};

template <int SIZE, int CONVERSION = CONVERSION_WIDE, int LANES = SHALLOW_LANES>
struct shallow_body {
#include "kernels/common/convert.h"
#include "kernels/stats/shallow.h"
};
// clang-format on

template <class Body, bool Columns>
__global__ void __launch_bounds__(STATS_THREADS, Columns ? COLUMN_BLOCKS_PER_SM : ROW_BLOCKS_PER_SM)
    reduce(const u8* source, moments* parts, u8* count, u8* mean, u8* var, u8* std, u8* low,
           u8* high, const __grid_constant__ stats_args args) {
  __shared__ typename Body::share shares[STATS_THREADS];
  const destinations to{{count, mean, var, std, low, high}};
  Body::reduce_block(source, parts, &to, &args, args.axes, shares);
}

template <class Body>
__global__ void merge(const typename Body::share* parts, u8* count, u8* mean, u8* var, u8* std,
                      u8* low, u8* high, const __grid_constant__ merge_args args) {
  __shared__ typename Body::share shares[STATS_THREADS];
  const destinations to{{count, mean, var, std, low, high}};
  Body::merge_block(parts, &to, &args, shares);
}

template <int Size>
__global__ void __launch_bounds__(STATS_THREADS, 4)
    reduce_shallow(const u8* __restrict__ source, u8* destination,
                   const __grid_constant__ shallow_args args) {
  shallow_body<Size>::reduce_shallow(source, destination, &args, args.offsets);
}

__global__ void plain_read(const u8* __restrict__ source, u32* sink,
                           const __grid_constant__ read_args args) {
  read_block(source, sink, &args);
}

cuda::kernel_list other_kernels() {
  using family = gpu::kernel_family;
  return {{{family::merge, SHARES_MOMENTS}, merge<wide_body<8, false, false>>},
          {{family::merge, SHARES_FLOATS}, merge<float_body<4, false, false>>},
          {{family::merge, SHARES_INTEGERS}, merge<integer_body<1, false>>},
          {{family::reduce_shallow, 1}, reduce_shallow<1>},
          {{family::reduce_shallow, 2}, reduce_shallow<2>},
          {{family::reduce_shallow, 4}, reduce_shallow<4>},
          {family::read, plain_read}};
}

template <bool C>
cuda::kernel_list reduce_kernels() {
  using family = gpu::kernel_family;
  return {{{family::reduce_integers, 1, C}, reduce<integer_body<1, C>, C>},
          {{family::reduce_integers, 2, C}, reduce<integer_body<2, C>, C>},
          {{family::reduce_floats, 1, C, false}, reduce<float_body<1, C, false>, C>},
          {{family::reduce_floats, 2, C, false}, reduce<float_body<2, C, false>, C>},
          {{family::reduce_floats, 2, C, true}, reduce<float_body<2, C, true>, C>},
          {{family::reduce_floats, 4, C, false}, reduce<float_body<4, C, false>, C>},
          {{family::reduce_wide, 4, C, true}, reduce<wide_body<4, C, true>, C>},
          {{family::reduce_wide, 8, C, true}, reduce<wide_body<8, C, true>, C>},
          {{family::reduce_wide, 8, C, false}, reduce<wide_body<8, C, false>, C>}};
}

}  // namespace
}  // namespace restride::detail::kernels

restride::detail::cuda::kernel_list restride::detail::cuda::stats_kernels() {
  kernel_list all = kernels::reduce_kernels<false>();
  for (const compiled_kernel& kernel : kernels::reduce_kernels<true>()) all.push_back(kernel);
  for (const compiled_kernel& kernel : kernels::other_kernels()) all.push_back(kernel);
  return all;
}
