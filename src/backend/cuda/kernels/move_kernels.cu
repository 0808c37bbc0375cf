#include "backend/cuda/kernels/copy_kernels.cuh"

namespace restride::detail::cuda {
namespace {

template <int... Sizes>
std::vector<compiled_kernel> moves_of() {
  using namespace kernels;
  return {tile<CONVERSION_NONE, Sizes, Sizes, false>()...,
          tile<CONVERSION_NONE, Sizes, Sizes, true>()...};
}

}  // namespace

std::vector<compiled_kernel> move_kernels() {
  return moves_of<1, 2, 4, 8, 16>();
}

}  // namespace restride::detail::cuda
