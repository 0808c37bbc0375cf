#pragma once

// The kernels of the build. Each list is in a file of its own, so that they compile side by side.

#include <vector>

#include "kernels/common/kernel_id.hpp"

namespace restride::detail::cuda {

struct compiled_kernel {
  template <class... Parameters>
  compiled_kernel(gpu::kernel_id name, void (*kernel)(Parameters...), bool is_greedy = false)
      : id{name},
        function{reinterpret_cast<const void*>(kernel)},
        pointer_count{sizeof...(Parameters) - 1},
        takes_most_shared_bytes{is_greedy} {}

  gpu::kernel_id id;
  const void* function;
  int pointer_count;  ///< A launch may offer more.
  bool takes_most_shared_bytes;
};

using kernel_list = std::vector<compiled_kernel>;

kernel_list tableless_kernels();
kernel_list move_kernels();
kernel_list narrow_conversion_kernels();
kernel_list wide_conversion_kernels();
kernel_list batch_kernels();
kernel_list unit_kernels();
kernel_list mapped_kernels();
kernel_list many_source_kernels();
kernel_list wide_transposing_kernels();
kernel_list preparing_kernels();
kernel_list quantize_kernels();
kernel_list sample_kernels();
kernel_list stats_kernels();
kernel_list frame_kernels();

inline constexpr kernel_list (*kernel_lists[])() = {
    tableless_kernels, move_kernels,      narrow_conversion_kernels, wide_conversion_kernels,
    batch_kernels,     mapped_kernels,    quantize_kernels,          frame_kernels,
    stats_kernels,     preparing_kernels, many_source_kernels,       wide_transposing_kernels,
    sample_kernels,    unit_kernels};

}  // namespace restride::detail::cuda
