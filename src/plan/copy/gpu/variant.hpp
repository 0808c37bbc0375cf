#pragma once

#include <string>

#include "kernels/common/kernel_id.hpp"
#include "plan/common/encoding.hpp"

namespace restride::detail::gpu {

/// Everything about a copy's kernel that is fixed when it is compiled.
struct kernel_variant {
  kernel_family family = kernel_family::plain;
  int conversion = kernels::CONVERSION_NONE;
  int source_size = 0;  ///< Both sizes are 0 in the converting plain kernel, which takes any.
  int destination_size = 0;
  bool shifts_loads = false;
  bool shifts_stores = false;  ///< Only where lanes cannot shuffle; others always hold that code.

  [[nodiscard]] kernel_id id() const;
};

kernel_variant plain_variant(const element_operation& operation);

bool has_tile_variant(const element_operation& operation);

/// `scales_each_lane` is whether the elements of one slot may belong to different channels.
kernel_variant tile_variant(const element_operation& operation, bool shifts_loads,
                            bool scales_each_lane);

std::string to_string(const kernel_variant& variant);

}  // namespace restride::detail::gpu
