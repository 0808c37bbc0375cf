#include "plan/gpu/variant.hpp"

#include <bit>

#include <fmt/core.h>

namespace restride::detail::gpu {
namespace {

using namespace kernels;

u32 kind_of(dtype type) {
  if (type == dtype::boolean) return KIND_BOOL;
  if (type == dtype::bfloat16) return KIND_BFLOAT;
  if (type.is_complex()) return KIND_COMPLEX;
  if (type.is_float()) return KIND_FLOAT;
  return type.is_signed_integer() ? KIND_SIGNED : KIND_UNSIGNED;
}

// float64 is used only where the rules need it, since many GPUs have little or none.
u32 intermediate_type(const element_operation& operation) {
  if (operation.affine) return operation.affine_in_float64 ? VIA_FLOAT64 : VIA_FLOAT32;
  if (operation.source == dtype::float64 || operation.destination == dtype::float64 ||
      operation.destination == dtype::complex128) {
    return VIA_FLOAT64;
  }
  return operation.source.is_integer() && operation.source.size() >= 4 ? VIA_INTEGER : VIA_FLOAT32;
}

}  // namespace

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
  if (intermediate_type(operation) == VIA_FLOAT32 && to <= 4) {
    conversion = to == 1 && !scales_each_lane ? CONVERSION_LEAN : CONVERSION_NARROW;
  }
  // Conversions always hold the code for unaligned loads, which halves their number.
  return kernel_variant{kernel_family::tile, conversion, from, to, true};
}

element_args encode(const element_operation& operation) {
  element_args args{};
  args.source_kind = kind_of(operation.source);
  args.source_size = static_cast<u32>(operation.source.size());
  args.destination_kind = kind_of(operation.destination);
  args.destination_size = static_cast<u32>(operation.destination.size());
  args.via = intermediate_type(operation);
  args.truncate = operation.rounding == rounding::zero ? 1 : 0;
  args.affine = operation.affine ? AFFINE_UNIFORM : AFFINE_NONE;
  return args;
}

std::uint64_t working_bits(const element_operation& operation, double value) {
  if (operation.affine_in_float64) return std::bit_cast<u64>(value);
  return std::bit_cast<u32>(static_cast<float>(value));
}

std::string to_string(const kernel_variant& variant) {
  const char* family = variant.family == kernel_family::tile ? "tile" : "plain";
  if (variant.conversion == CONVERSION_NONE) {
    return fmt::format("{} kernel, moving {}-byte units", family, variant.source_size);
  }
  if (variant.source_size == 0) return fmt::format("{} kernel, converting", family);
  return fmt::format("{} kernel, converting {} to {} bytes{}", family, variant.source_size,
                     variant.destination_size,
                     variant.conversion == CONVERSION_WIDE ? " with 64-bit arithmetic" : "");
}

}  // namespace restride::detail::gpu
