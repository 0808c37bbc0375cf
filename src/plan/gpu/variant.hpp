#pragma once

#include <cstdint>
#include <string>

#include "kernels/variant.hpp"
#include "plan/copy_problem.hpp"

namespace restride::detail::gpu {

kernel_variant plain_variant(const element_operation& operation);

bool has_tile_variant(const element_operation& operation);

/// `scales_each_lane` is whether the elements of one slot may belong to different channels.
kernel_variant tile_variant(const element_operation& operation, bool shifts_loads,
                            bool scales_each_lane);

/// The operation as the kernels read it, with no scale and bias yet.
kernels::element_args encode(const element_operation& operation);

/// A number of the operation's working type, as the kernels read it.
std::uint64_t working_bits(const element_operation& operation, double value);

std::string to_string(const kernel_variant& variant);

}  // namespace restride::detail::gpu
