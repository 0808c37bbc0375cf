#pragma once

// Read by nvcc as C++17, which every supported toolkit and CMake can ask for.

#include <cstdint>
#include <tuple>

#include "kernels/types.hpp"

namespace restride::detail::gpu {

enum class kernel_family : std::uint8_t { plain, tile };

/// Everything about a kernel that is fixed when it is compiled.
struct kernel_variant {
  kernel_family family = kernel_family::plain;
  int conversion = kernels::CONVERSION_NONE;
  int source_size = 0;  ///< Both sizes are 0 in the converting plain kernel, which takes any.
  int destination_size = 0;
  bool shifts_loads = false;

  /// For comparing and sorting.
  [[nodiscard]] auto key() const {
    return std::tuple{family, conversion, source_size, destination_size, shifts_loads};
  }
};

}  // namespace restride::detail::gpu
