#include "plan/copy/gpu/variant.hpp"

#include <fmt/core.h>

namespace restride::detail::gpu {

using namespace kernels;

kernel_variant plain_variant(const element_operation& operation) {
  if (!operation.is_move()) return {kernel_family::plain, CONVERSION_WIDE};
  const auto size = static_cast<int>(operation.source.size());
  return {kernel_family::plain, CONVERSION_NONE, size, size};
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
  if (encode(operation).via == VIA_FLOAT32 && to <= 4) {
    conversion = to == 1 && !scales_each_lane ? CONVERSION_LEAN : CONVERSION_NARROW;
  }
  // Conversions always hold the code for unaligned loads, which halves their number.
  return kernel_variant{kernel_family::tile, conversion, from, to, true};
}

kernel_id kernel_variant::id() const {
  if (family == kernel_family::plain) return {family, conversion, source_size};
  return {family, conversion, source_size, destination_size, shifts_loads, shifts_stores};
}

std::string to_string(const kernel_variant& variant) {
  const char* family = variant.family == kernel_family::plain ? "plain" : "tile";
  if (variant.conversion == CONVERSION_NONE) {
    return fmt::format("{} kernel, moving {}-byte units", family, variant.source_size);
  }
  if (variant.source_size == 0) return fmt::format("{} kernel, converting", family);
  return fmt::format("{} kernel, converting {} to {} bytes{}", family, variant.source_size,
                     variant.destination_size,
                     variant.conversion == CONVERSION_WIDE ? " with 64-bit arithmetic" : "");
}

}  // namespace restride::detail::gpu
