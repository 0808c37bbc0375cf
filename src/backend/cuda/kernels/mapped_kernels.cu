#include "backend/cuda/kernels/mapped_kernels.cuh"

namespace restride::detail::kernels {

template <class Body>
__global__ void __launch_bounds__(MAX_TILE_THREADS, Body::resident_blocks)
    row_kernel(u8* destination, const u8* scales, const u8* values, const u8* source_list,
               const u8* destination_list, u32* fault, const u8* source,
               const __grid_constant__ mapped_args args) {
  extern __shared__ uint4 shared[];
  const mapped_arrays all{destination,
                          scales,
                          values,
                          source_list,
                          destination_list,
                          fault,
                          source,
                          find_sources(&args, values, 0),
                          &args};
  Body::copy_rows(&all, reinterpret_cast<u8*>(shared));
}

template <int Conversion, int Unit = 0>
cuda::compiled_kernel rows() {
  return {{gpu::kernel_family::rows, Conversion, Unit}, row_kernel<row_body<Conversion, Unit>>};
}

}  // namespace restride::detail::kernels

restride::detail::cuda::kernel_list restride::detail::cuda::mapped_kernels() {
  using namespace kernels;
  kernel_list all = every_slot_kernel<0, 1, 2, 4>();
  all.insert(all.end(),
             {rows<CONVERSION_NONE, 1>(), rows<CONVERSION_NONE, 2>(), rows<CONVERSION_NONE, 4>(),
              rows<CONVERSION_NARROW>(), rows<CONVERSION_WIDE>()});
  return all;
}
