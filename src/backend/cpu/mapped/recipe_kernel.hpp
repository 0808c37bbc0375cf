#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/cpu/read_ahead.hpp"
#include "plan/mapped/cpu/recipe.hpp"

namespace restride::detail::cpu {

/// Cell `i` starts at `first + i * stride`, or with a list at `first + list[i] * stride`.
template <class Byte>
struct spaced_cells {
  Byte* first;
  std::int64_t stride;
  const std::int64_t* list = nullptr;

  [[nodiscard]] Byte* operator[](std::int64_t i) const {
    return first + (list == nullptr ? i : list[i]) * stride;
  }
  [[nodiscard]] bool are_packed(std::int64_t cell_bytes) const {
    return list == nullptr && stride == cell_bytes;
  }
};
using input_cells = spaced_cells<const std::byte>;
using result_cells = spaced_cells<std::byte>;

/// Makes `count` cells, and reports their bytes to the `read_ahead`. At most one side has a list,
/// and neither if the recipe has patches.
using recipe_kernel = void (*)(const recipe& cells, const input_cells* inputs,
                               const result_cells& result, std::int64_t count, read_ahead& ahead);

recipe_kernel best_recipe_kernel();

}  // namespace restride::detail::cpu
