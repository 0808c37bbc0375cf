// Makes CUDA kernels of the unit body.

#include <type_traits>

#include "backend/cuda/kernel_list.hpp"
#include "kernels/common/prelude.cuh"
#include "kernels/mapped/unit_types.hpp"

namespace restride::detail::kernels {

// clang-format off
#include "kernels/common/divide.h"
#include "kernels/common/elements.h"
#include "kernels/mapped/index_list.h"
// clang-format on

template <int UNIT, bool STRIPED, int ITERATIONS = unit_iterations(UNIT, STRIPED)>
struct unit_body {
#include "kernels/mapped/unit_copy.h"
};

template <class Body, class Arguments>
__global__ void __launch_bounds__(unit_kernel_threads)
    unit_kernel(u8* destination, const u8* source, [[maybe_unused]] const u8* source_list,
                [[maybe_unused]] const u8* destination_list, [[maybe_unused]] u32* fault,
                const __grid_constant__ Arguments args) {
  if constexpr (std::is_same_v<Arguments, margin_unit_args>) {
    Body::copy_with_margins(destination, source, &args);
  } else if constexpr (std::is_same_v<Arguments, listed_unit_args>) {
    Body::copy_listed(destination, source, source_list, fault, &args);
  } else if constexpr (std::is_same_v<Arguments, few_unit_args>) {
    Body::join_few(destination, source, &args);
  } else if constexpr (std::is_same_v<Arguments, many_unit_args>) {
    Body::join_many(destination, source, &args);
  } else {
    Body::scatter_units(destination, source, source_list, destination_list, fault, &args);
  }
}

template <int Rules, class Arguments, int... Units>
void add_unit_kernels(cuda::kernel_list& all) {
  using gpu::kernel_family;
  all.insert(all.end(), {{{kernel_family::units, Units, Rules, false},
                          unit_kernel<unit_body<Units, false>, Arguments>}...});
  if constexpr (Rules != UNITS_SCATTERED) {
    all.insert(all.end(), {{{kernel_family::units, Units, Rules, true},
                            unit_kernel<unit_body<Units, true>, Arguments>}...});
  }
}

}  // namespace restride::detail::kernels

restride::detail::cuda::kernel_list restride::detail::cuda::unit_kernels() {
  using namespace kernels;
  kernel_list all;
  add_unit_kernels<UNITS_WITH_MARGINS, margin_unit_args, 1, 2, 4, 8, 16>(all);
  add_unit_kernels<UNITS_LISTED, listed_unit_args, 1, 2, 4, 8, 16>(all);
  add_unit_kernels<UNITS_OF_FEW, few_unit_args, 1, 2, 4, 8, 16>(all);
  add_unit_kernels<UNITS_OF_MANY, many_unit_args, 1, 2, 4, 8, 16>(all);
  add_unit_kernels<UNITS_SCATTERED, scattered_unit_args, 1, 2, 4, 8, 16>(all);
  return all;
}
