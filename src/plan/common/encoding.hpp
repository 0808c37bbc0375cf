#pragma once

// Problems and values as the kernels read them.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/common/types.hpp"
#include "plan/common/copy_problem.hpp"
#include "plan/common/traits.hpp"

namespace restride::detail::gpu {

/// An axis along which tiles or elements are numbered.
struct walk_step {
  copy_axis axis;  ///< For tiles, its extent is their number, and its strides lead to the next.
  std::uint8_t edge = 0;
  bool overlaps = false;
};

/// `divide_small`'s multiplier.
constexpr std::uint32_t reciprocal_of(std::int64_t divisor) {
  return static_cast<std::uint32_t>(((std::int64_t{1} << 31) + divisor - 1) / divisor);
}

/// These are for divisors, and later numbers, below 2^31.
kernels::fast_divisor divisor_of(std::int64_t value);
inline kernels::known_count count_of(std::int64_t value) {
  return {static_cast<std::uint32_t>(value), divisor_of(value)};
}
kernels::walk_axis encode(const walk_step& step);

std::uint32_t kind_of(dtype type);

/// With no scale and bias yet.
kernels::element_args encode(const element_operation& operation);

/// The least of the kernels' `CONVERSION`s that does it, at any scales.
int conversion_of(const element_operation& operation);
/// Whether the direct kernel and the slot kernel can take several elements at a time.
inline bool has_vector_variants(const element_operation& operation) {
  return conversion_of(operation) != kernels::CONVERSION_WIDE;
}

/// Throws `unsupported_error` if the device would give other bits than the rules say.
void require_support(const element_operation& operation, const device_traits& traits);

/// Sets the one scale and bias of `element`.
void bind_uniform(kernels::element_args& element, const coefficient& uniform);

/// Room for so many channels' scales and biases, of either working type, up to a whole line.
std::int64_t scale_table_bytes(std::int64_t channels);

/// Each of these returns where in `tables` its own table starts.
std::uint64_t append_bytes(std::vector<std::byte>& tables, std::span<const std::byte> table);
std::uint64_t append_channels(std::vector<std::byte>& tables, const copy_problem& problem,
                              const copy_options& options);

template <class Entry>
std::uint64_t append_table(std::vector<std::byte>& tables, const std::vector<Entry>& entries) {
  return append_bytes(tables, std::as_bytes(std::span{entries}));
}

}  // namespace restride::detail::gpu
