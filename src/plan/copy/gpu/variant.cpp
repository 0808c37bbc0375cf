#include "plan/copy/gpu/variant.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace restride::detail::gpu {

using namespace kernels;

std::array<int, 3> direct_lanes(const element_operation& operation) {
  if (!has_vector_variants(operation)) return {1};
  const auto size =
      static_cast<int>(std::max(operation.source.size(), operation.destination.size()));
  return {1, size < VECTOR_BYTES ? VECTOR_BYTES / size : 0,
          operation.is_move() && size < 4 ? 4 / size : 0};
}

kernel_variant direct_variant(const element_operation& operation, int lanes) {
  kernel_variant variant = transposing_variant(operation);
  if (!operation.is_move() && lanes == 1) variant = {{}, CONVERSION_WIDE, 8, 8};
  variant.family = kernel_family::direct;
  variant.lanes = lanes;
  return variant;
}

kernel_variant transposing_variant(const element_operation& operation) {
  return {kernel_family::transposing, conversion_of(operation),
          static_cast<int>(operation.source.size()),
          static_cast<int>(operation.destination.size())};
}

bool has_tile_variant(const element_operation& operation) {
  return operation.is_move() || operation.destination != dtype::complex128;
}

kernel_variant tile_variant(const element_operation& operation, bool shifts_loads,
                            bool scales_each_lane) {
  const auto from = static_cast<int>(operation.source.size());
  const auto to = static_cast<int>(operation.destination.size());
  if (operation.is_move()) {
    return kernel_variant{kernel_family::tile, CONVERSION_NONE, from, to, shifts_loads};
  }
  int conversion = CONVERSION_WIDE;
  if (has_vector_variants(operation)) {
    conversion = to == 1 && !scales_each_lane ? CONVERSION_LEAN : CONVERSION_NARROW;
  }
  // Conversions always hold the code for unaligned loads, which halves their number.
  return kernel_variant{kernel_family::tile, conversion, from, to, true};
}

kernel_id kernel_variant::id() const {
  if (family == kernel_family::direct)
    return {family, conversion, source_size, destination_size, lanes};
  return {family, conversion, source_size, destination_size, shifts_loads};
}

std::string to_string(const kernel_variant& variant) {
  const char* family = "tile";
  if (variant.family == kernel_family::direct) family = "direct";
  if (variant.family == kernel_family::transposing) family = "transposing";
  if (variant.conversion == CONVERSION_NONE) {
    return fmt::format("{} kernel, moving {}-byte units", family, variant.source_size);
  }
  if (variant.lanes == 1) return fmt::format("{} kernel, converting", family);
  return fmt::format("{} kernel, converting {} to {} bytes{}", family, variant.source_size,
                     variant.destination_size,
                     variant.conversion == CONVERSION_WIDE ? " with 64-bit arithmetic" : "");
}

}  // namespace restride::detail::gpu
