#pragma once

#include <array>
#include <string>

#include "kernels/common/kernel_id.hpp"
#include "plan/common/encoding.hpp"

namespace restride::detail::gpu {

/// Everything about a copy's kernel that is fixed when it is compiled.
struct kernel_variant {
  kernel_family family = kernel_family::direct;
  int conversion = kernels::CONVERSION_NONE;
  int source_size = 0;  ///< Both are 8 in the direct kernel's wide conversion, which takes any.
  int destination_size = 0;
  bool shifts_loads = false;
  int lanes = 0;  ///< Of the direct kernel.

  [[nodiscard]] kernel_id id() const;
  [[nodiscard]] int iterations() const { return kernels::direct_iterations(lanes, source_size); }
};

/// The numbers of lanes that the direct kernel has, with zeros for the rest. One is always there.
std::array<int, 3> direct_lanes(const element_operation& operation);
kernel_variant direct_variant(const element_operation& operation, int lanes);
kernel_variant transposing_variant(const element_operation& operation);

/// Whether the transposing kernel and the tile kernel do this conversion.
bool has_tile_variant(const element_operation& operation);

/// `scales_each_lane` is whether the elements of one slot may belong to different channels.
kernel_variant tile_variant(const element_operation& operation, bool shifts_loads,
                            bool scales_each_lane);

std::string to_string(const kernel_variant& variant);

}  // namespace restride::detail::gpu
