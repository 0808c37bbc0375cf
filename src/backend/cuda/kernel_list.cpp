#include "backend/cuda/kernel_list.hpp"

#include <algorithm>

namespace restride::detail::cuda {
namespace {

auto key_of(const compiled_kernel& kernel) {
  return kernel.variant.key();
}

}  // namespace

const std::vector<compiled_kernel>& all_kernels() {
  // Never destroyed, because a static's destructor may still copy.
  static const auto* const sorted = [] {
    auto* all = new std::vector<compiled_kernel>;
    for (const auto list : {move_kernels, narrow_conversion_kernels, wide_conversion_kernels}) {
      const std::vector<compiled_kernel> some = list();
      all->insert(all->end(), some.begin(), some.end());
    }
    std::ranges::sort(*all, {}, key_of);
    return all;
  }();
  return *sorted;
}

const void* find_kernel(const gpu::kernel_variant& variant) {
  const std::vector<compiled_kernel>& all = all_kernels();
  const auto found = std::ranges::lower_bound(all, variant.key(), {}, key_of);
  return found != all.end() && key_of(*found) == variant.key() ? found->function : nullptr;
}

}  // namespace restride::detail::cuda
