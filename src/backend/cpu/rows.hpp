#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "plan/copy_problem.hpp"

namespace restride::detail::cpu {

/// The first element of a row, at any alignment.
struct row_start {
  const std::byte* source;
  std::byte* destination;
  const coefficient* channel;
};

/// Copies the elements along one axis.
using row_function = std::function<void(const row_start&, const copy_axis&)>;

row_function row_function_for(const element_operation& operation);

}  // namespace restride::detail::cpu
