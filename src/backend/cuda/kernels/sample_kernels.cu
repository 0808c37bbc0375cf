// Makes CUDA kernels of the bodies that instruments' data needs: packing and calibrating.

#include "backend/cuda/kernel_list.hpp"
#include "kernels/common/prelude.cuh"
#include "kernels/packing/packing_types.hpp"
#include "kernels/scales/fold_types.hpp"

namespace restride::detail::kernels {
namespace {

// clang-format off
#include "kernels/common/divide.h"
#include "kernels/common/elements.h"

template <int CONVERSION, int LANES>
struct packing_body {
#include "kernels/common/convert.h"
#include "kernels/packing/packed_tile.h"
#include "kernels/packing/pack.h"
#include "kernels/packing/unpack.h"
};

template <int CONVERSION, int LANES = calibrated_lanes(CONVERSION)>
struct calibrating_body {
#include "kernels/common/convert.h"
#include "kernels/scales/calibrate.h"
};
// clang-format on

template <class Body, bool Packs>
__global__ void __launch_bounds__(packing_kernel_threads, 4)
    packing_kernel(u8* bytes, u8* numbers, const u8* table,
                   const __grid_constant__ packing_args args) {
  extern __shared__ uint4 staging[];
  if constexpr (Packs) {
    Body::pack_tile(bytes, numbers, table, &args, reinterpret_cast<u32*>(staging));
  } else {
    Body::unpack_tile(bytes, numbers, table, &args, reinterpret_cast<u8*>(staging));
  }
}

template <int Conversion>
__global__ void __launch_bounds__(calibrating_kernel_threads, Conversion == CONVERSION_WIDE ? 6 : 8)
    calibrating_kernel(const u8* source, u8* destination, const u8* scale, const u8* bias,
                       const u8* mean, const u8* deviation,
                       const __grid_constant__ calibration_args args) {
  calibrating_body<Conversion>::calibrate(source, destination, scale, bias, mean, deviation, &args);
}

template <int Conversion, bool Packs>
cuda::compiled_kernel packing_variant() {
  return {{gpu::kernel_family::packing, Conversion, Packs},
          packing_kernel<packing_body<Conversion, packing_lanes(Packs)>, Packs>};
}

}  // namespace
}  // namespace restride::detail::kernels

restride::detail::cuda::kernel_list restride::detail::cuda::sample_kernels() {
  using namespace kernels;
  return {
      packing_variant<CONVERSION_NARROW, false>(),
      packing_variant<CONVERSION_NARROW, true>(),
      packing_variant<CONVERSION_WIDE, false>(),
      packing_variant<CONVERSION_WIDE, true>(),
      {{gpu::kernel_family::calibrate, CONVERSION_NARROW}, calibrating_kernel<CONVERSION_NARROW>},
      {{gpu::kernel_family::calibrate, CONVERSION_WIDE}, calibrating_kernel<CONVERSION_WIDE>}};
}
