#include "backend/cuda/kernels/mapped_kernels.cuh"

restride::detail::cuda::kernel_list restride::detail::cuda::many_source_kernels() {
  return kernels::every_slot_kernel<kernels::SOURCES_IN_TABLE, 1, 2, 4>();
}
