#include "plan/common/encoding.hpp"

#include <bit>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

// float64 is used only where the rules need it, since many GPUs have little or none.
u32 intermediate_type(const element_operation& operation) {
  if (operation.affine) return operation.affine_in_float64 ? VIA_FLOAT64 : VIA_FLOAT32;
  if (operation.source == dtype::float64 || operation.destination.part() == dtype::float64) {
    return VIA_FLOAT64;
  }
  return operation.source.is_integer() && operation.source.size() >= 4 ? VIA_INTEGER : VIA_FLOAT32;
}

// Casts that only move bits do not mind a device that flushes them to zero.
bool needs_float32_subnormals(const element_operation& operation) {
  if (operation.affine && !operation.affine_in_float64) return true;
  const int exponent_bits = dtype::float32.facts().exponent_bits;
  return intermediate_type(operation) == VIA_FLOAT64 &&
         (operation.source.facts().exponent_bits == exponent_bits ||
          operation.destination.facts().exponent_bits == exponent_bits);
}

template <class Working>
u64 append_as(std::vector<std::byte>& tables, const std::vector<coefficient>& channels) {
  std::vector<Working> table;
  table.reserve(2 * channels.size());
  for (const auto& [scale, bias] : channels) {
    table.insert(table.end(), {static_cast<Working>(scale), static_cast<Working>(bias)});
  }
  return append_table(tables, table);
}

}  // namespace

u32 kind_of(dtype type) {
  switch (type.kind()) {
    case type_kind::boolean:
      return KIND_BOOL;
    case type_kind::signed_integer:
      return KIND_SIGNED;
    case type_kind::floating:
      if (type == dtype::float8_e4m3fn) return KIND_E4M3;
      if (type == dtype::float8_e5m2) return KIND_E5M2;
      if (type == dtype::float8_e8m0fnu) return KIND_E8M0;
      return type == dtype::bfloat16 ? KIND_BFLOAT : KIND_FLOAT;
    case type_kind::complex:
      return KIND_COMPLEX;
    case type_kind::unsigned_integer:
    case type_kind::opaque:
      break;
  }
  return KIND_UNSIGNED;
}

fast_divisor divisor_of(i64 value) {
  const auto count = static_cast<u64>(value);
  // Granlund and Montgomery's division by an invariant integer.
  const auto shift = static_cast<u32>(std::bit_width(count - 1));
  return {static_cast<u32>(((u64{1} << (31 + shift)) + count - 1) / count), shift};
}

walk_axis encode(const walk_step& step) {
  const fast_divisor by = divisor_of(step.axis.extent);
  return {.source_step = step.axis.source_stride,
          .destination_step = step.axis.destination_stride,
          .count = static_cast<u32>(step.axis.extent),
          .multiplier = by.multiplier,
          .channel_step = static_cast<u32>(step.axis.channel_stride),
          .shift = static_cast<u16>(by.shift),
          .edge = step.edge,
          .overlaps = static_cast<u8>(step.overlaps)};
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

int conversion_of(const element_operation& operation) {
  if (operation.is_move()) return CONVERSION_NONE;
  const bool is_narrow = operation.destination.size() <= 4 && encode(operation).via == VIA_FLOAT32;
  return is_narrow ? CONVERSION_NARROW : CONVERSION_WIDE;
}

void require_support(const element_operation& operation, const device_traits& traits) {
  const char* missing = nullptr;
  if (!traits.has_float64 && intermediate_type(operation) == VIA_FLOAT64) {
    missing = "float64 arithmetic (cl_khr_fp64)";
  } else if (!traits.has_float32_subnormals && needs_float32_subnormals(operation)) {
    missing = "subnormal float32 numbers (CL_FP_DENORM)";
  }
  if (missing == nullptr) return;
  throw unsupported_error{fmt::format("copy: the device lacks {}, which {} to {}{} needs", missing,
                                      operation.source.name(), operation.destination.name(),
                                      operation.affine ? " with scale and bias" : "")};
}

void bind_uniform(element_args& element, const coefficient& uniform) {
  const auto bits = [&](double value) -> u64 {
    if (element.via == VIA_FLOAT64) return std::bit_cast<u64>(value);
    return std::bit_cast<u32>(static_cast<float>(value));
  };
  element.scale = bits(uniform.scale);
  element.bias = bits(uniform.bias);
}

u64 append_bytes(std::vector<std::byte>& tables, std::span<const std::byte> table) {
  const auto offset = static_cast<u64>(round_up(std::ssize(tables), line_bytes));
  tables.resize(offset);
  tables.insert(tables.end(), table.begin(), table.end());
  return offset;
}

i64 scale_table_bytes(i64 channels) {
  return round_up(channels * i64{sizeof(coefficient)}, line_bytes);
}

u64 append_channels(std::vector<std::byte>& tables, const copy_problem& problem,
                    const copy_options& options) {
  const std::vector<coefficient> channels = problem.coefficients(options);
  return problem.operation.affine_in_float64 ? append_as<double>(tables, channels)
                                             : append_as<float>(tables, channels);
}

}  // namespace restride::detail::gpu
