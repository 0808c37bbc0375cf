#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "kernels/variant.hpp"
#include "plan/copy_problem.hpp"

namespace restride::detail::gpu {

kernel_variant plain_variant(const element_operation& operation);

/// Nothing if the tile kernel does not do this operation.
std::optional<kernel_variant> tile_variant(const element_operation& operation,
                                           bool source_unaligned);

/// The operation as the kernels read it, with no scale and bias yet.
kernels::element_args encode(const element_operation& operation);

/// A number of the operation's working type, as the kernels read it.
std::uint64_t working_bits(const element_operation& operation, double value);

std::string to_string(const kernel_variant& variant);

}  // namespace restride::detail::gpu
