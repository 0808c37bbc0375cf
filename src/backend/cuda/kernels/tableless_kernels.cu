#include "backend/cuda/kernels/tableless_kernels.cuh"

namespace restride::detail::kernels {

template <int Conversion, int From, int To>
void add_transposing(cuda::kernel_list& all) {
  using body = transposing_body<Conversion, From, To>;
  all.push_back(transposing<Conversion, From, To>());
  all.push_back({{gpu::kernel_family::transposing, Conversion, From, To, true},
                 batch_transposing_kernel<body>});
}

template <int Size, int... Lanes>
void add_moves(cuda::kernel_list& all) {
  add_transposing<CONVERSION_NONE, Size, Size>(all);
  all.insert(all.end(), {direct<CONVERSION_NONE, Size, Size, Lanes>()...});
}

template <int From, int... To>
void add_narrow_conversions(cuda::kernel_list& all) {
  (add_transposing<CONVERSION_NARROW, From, To>(all), ...);
  all.insert(all.end(),
             {direct<CONVERSION_NARROW, From, To, VECTOR_BYTES / std::max(From, To)>()...});
}

}  // namespace restride::detail::kernels

restride::detail::cuda::kernel_list restride::detail::cuda::tableless_kernels() {
  using namespace kernels;
  kernel_list all{direct<CONVERSION_WIDE, 8, 8, 1>()};
  add_moves<1, 1, 4, 16>(all);
  add_moves<2, 1, 2, 8>(all);
  add_moves<4, 1, 4>(all);
  add_moves<8, 1, 2>(all);
  add_moves<16, 1>(all);
  add_narrow_conversions<1, 1, 2, 4>(all);
  add_narrow_conversions<2, 1, 2, 4>(all);
  add_narrow_conversions<4, 1, 2, 4>(all);
  return all;
}
