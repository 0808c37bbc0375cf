// Casts of whole rows. Highway includes this file once for each target.

#include <algorithm>
#include <limits>
#include <type_traits>

#include "backend/cpu/kernels.hpp"
#include "backend/cpu/scalar_cast.hpp"
#include "backend/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/cast_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backend/cpu/vector_cast-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::detail::cpu::HWY_NAMESPACE {
namespace {

#if !RESTRIDE_HAS_VECTOR_CASTS

cast_kernel target_cast_kernel(const element_operation& /*operation*/) {
  return nullptr;
}

picking_cast_kernel target_picking_cast_kernel(const element_operation& /*operation*/) {
  return nullptr;
}

#else

/// `load_vector` takes the address of a vector's first element, and those are `stride` bytes apart.
/// The last block overlaps the one before, so that there is no remainder.
template <class To, class D, class Load>
HWY_INLINE void cast_blocks(D d, Load load_vector, const element_operation& operation,
                            const std::byte* source, std::int64_t stride, std::byte* result,
                            std::int64_t count, const row_coefficients& coefficients) {
  using Working = hn::TFromD<D>;
  constexpr std::int64_t lanes = hn::MaxLanes(d);
  constexpr std::int64_t block = vectors_in_block * lanes;
  const bool affine = HWY_NATIVE_FMA && operation.affine;
  const bool truncates = operation.rounding == rounding::zero;
  const auto scale = hn::Set(d, static_cast<Working>(coefficients.uniform.scale));
  const auto bias = hn::Set(d, static_cast<Working>(coefficients.uniform.bias));
  const auto* const scales = static_cast<const Working*>(coefficients.scales);
  const auto* const biases = static_cast<const Working*>(coefficients.biases);

  for (std::int64_t next = 0; next < count; next += block) {
    const std::int64_t first = std::min(next, count - block);
    const std::byte* const from = source + first * stride;
    hn::Vec<D> values[vectors_in_block];
#pragma GCC unroll 4
    for (int v = 0; v < vectors_in_block; ++v) values[v] = load_vector(from + v * lanes * stride);
    if (affine && scales == nullptr) {
#pragma GCC unroll 4
      for (auto& value : values) value = hn::MulAdd(value, scale, bias);
    } else if (affine) {
#pragma GCC unroll 4
      for (int v = 0; v < vectors_in_block; ++v) {
        const std::int64_t i = first + v * lanes;
        values[v] = hn::MulAdd(values[v], hn::LoadU(d, scales + i), hn::LoadU(d, biases + i));
      }
    }
    if (std::is_integral_v<To> && truncates) {
#pragma GCC unroll 4
      for (auto& value : values) value = hn::Trunc(value);
    }
    store_block<To>(d, values, result + first * sizeof(To));
  }
}

template <class Working, class From, class To>
void cast_row(const element_operation& operation, const std::byte* source, std::byte* result,
              std::int64_t count, const row_coefficients& coefficients) {
  const working_lanes<Working> d;
  const auto load_vector = [&](const std::byte* from)
                               HWY_ATTR { return load_values<From>(d, from); };
  cast_blocks<To>(d, load_vector, operation, source, sizeof(From), result, count, coefficients);
}

template <class From, class To>
void pick_and_cast(const element_operation& operation, const std::byte* source, std::int64_t stride,
                   std::byte* result, std::int64_t count, const coefficient& uniform) {
  const hn::Repartition<std::uint8_t, floats> bytes;
  // A signed element goes to the top of its word, to be shifted down. Index 0x80 picks a zero.
  constexpr int spare_bits = 32 - 8 * sizeof(From);
  constexpr int shift = std::is_signed_v<From> ? spare_bits : 0;
  constexpr std::uint32_t element_bits = ~0U >> spare_bits << shift;
  constexpr std::uint32_t first_picks =
      (0x80808080U & ~element_bits) | (0x0100U << shift & element_bits);
  const word_vector starts =
      hn::Mul(hn::And(hn::Iota(words{}, 0), word(3)),
              word(static_cast<std::int32_t>(stride * (0x01010101U & element_bits))));
  const auto picks =
      hn::BitCast(bytes, hn::Add(starts, word(static_cast<std::int32_t>(first_picks))));
  const auto load_vector = [&](const std::byte* from) HWY_ATTR {
    auto integers =
        hn::BitCast(words{}, hn::TableLookupBytesOr0(load_blocks(bytes, from, 4 * stride), picks));
    if constexpr (shift != 0) integers = hn::ShiftRight<shift>(integers);
    return hn::ConvertTo(floats{}, integers);
  };
  cast_blocks<To>(floats{}, load_vector, operation, source, stride, result, count, {uniform});
}

/// Between int64 and a narrower integer, with no scale or bias. No float could hold the values.
template <class From, class To>
void cast_int64_row(const element_operation& /*operation*/, const std::byte* source,
                    std::byte* result, std::int64_t count, const row_coefficients& /*unused*/) {
  const working_lanes<std::int64_t> d;
  const hn::RebindToUnsigned<decltype(d)> bits;
  constexpr std::int64_t lanes = hn::MaxLanes(d);
  const auto cast_vector = [&](std::int64_t first) HWY_ATTR {
    const auto value = load_as<From>(d, source + first * sizeof(From));
    if constexpr (sizeof(From) == 8) {
      const auto clamped = hn::Min(hn::Max(value, hn::Set(d, std::numeric_limits<To>::min())),
                                   hn::Set(d, std::numeric_limits<To>::max()));
      const hn::Rebind<std::make_unsigned_t<To>, decltype(d)> narrow;
      store(hn::TruncateTo(narrow, hn::BitCast(bits, clamped)), result + first * sizeof(To));
    } else if constexpr (sizeof(From) == 4) {
      store(hn::PromoteTo(hn::Rebind<hwy::MakeWide<From>, decltype(d)>{}, value),
            result + first * sizeof(To));
    } else {
      store(hn::PromoteTo(d, hn::PromoteTo(hn::Rebind<std::int32_t, decltype(d)>{}, value)),
            result + first * sizeof(To));
    }
  };
#pragma GCC unroll 2
  for (std::int64_t first = 0; first < count - lanes; first += lanes) cast_vector(first);
  cast_vector(count - lanes);
}

cast_kernel int64_kernel_for(const element_operation& operation) {
  const bool narrows = operation.source == dtype::int64;
  return with_stored_type(narrows ? operation.destination : operation.source,
                          [&]<class Other>(Other) -> cast_kernel {
                            if constexpr (std::is_integral_v<Other> && sizeof(Other) < 8) {
                              return narrows ? cast_int64_row<std::int64_t, Other>
                                             : cast_int64_row<Other, std::int64_t>;
                            } else {
                              return nullptr;
                            }
                          });
}

/// The other casts of float8 are rare, and not worth their time to compile.
template <class Narrow, class Wide>
constexpr bool is_float8_pair =
    is_one_of<Narrow, float8_e4m3fn, float8_e5m2> && is_one_of<Wide, float, float16, bfloat16>;

template <class From, class To>
constexpr cast_kernel kernel_for() {
  constexpr auto is_wide = []<class T>(T) { return is_one_of<T, std::int32_t, double>; };
  constexpr auto is_plain = []<class T>(T) { return std::is_arithmetic_v<T>; };
  if constexpr (is_float8<From> || is_float8<To>) {
    if constexpr (is_float8_pair<From, To> || is_float8_pair<To, From>)
      return cast_row<float, From, To>;
    return nullptr;
  } else if constexpr (!is_wide(From{}) && !is_wide(To{})) {
    return cast_row<float, From, To>;
  } else if constexpr (is_plain(From{}) && is_plain(To{})) {
    return cast_row<double, From, To>;
  } else {
    return nullptr;
  }
}

template <class From, class To>
constexpr picking_cast_kernel picking_kernel_for() {
  if constexpr (std::is_integral_v<From> && sizeof(From) <= 2 &&
                is_one_of<To, float, float16, bfloat16>) {
    return pick_and_cast<From, To>;
  } else {
    return nullptr;
  }
}

/// Calls `choose` with a value of the type that stores `type`, if there are kernels for it.
template <class Choose>
auto with_vector_type(dtype type, Choose choose) -> decltype(choose(float{})) {
  return with_stored_type(type, [&]<class Stored>(Stored stored) -> decltype(choose(float{})) {
    if constexpr (is_complex<Stored> || is_wide_integer<Stored> ||
                  std::is_same_v<Stored, std::uint32_t>) {
      return nullptr;
    } else {
      return choose(stored);
    }
  });
}

/// Without the instruction, Highway rounds the product and the sum separately.
bool lacks_fma_for(const element_operation& operation) {
  return operation.affine && !HWY_NATIVE_FMA;
}

cast_kernel target_cast_kernel(const element_operation& operation) {
  if (lacks_fma_for(operation)) return nullptr;
  if (operation.source == dtype::int64 || operation.destination == dtype::int64) {
    return operation.affine ? nullptr : int64_kernel_for(operation);
  }
  return with_vector_type(operation.source, [&]<class From>(From) {
    return with_vector_type(operation.destination,
                            []<class To>(To) { return kernel_for<From, To>(); });
  });
}

picking_cast_kernel target_picking_cast_kernel(const element_operation& operation) {
  if (lacks_fma_for(operation)) return nullptr;
  return with_vector_type(operation.source, [&]<class From>(From) {
    return with_vector_type(operation.destination,
                            []<class To>(To) { return picking_kernel_for<From, To>(); });
  });
}

#endif

}  // namespace
}  // namespace restride::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::detail::cpu {

HWY_EXPORT(target_cast_kernel);
HWY_EXPORT(target_picking_cast_kernel);

picking_cast_kernel best_picking_cast_kernel(const element_operation& operation) {
  return HWY_DYNAMIC_DISPATCH(target_picking_cast_kernel)(operation);
}

cast_kernel best_cast_kernel(const element_operation& operation) {
  return HWY_DYNAMIC_DISPATCH(target_cast_kernel)(operation);
}

}  // namespace restride::detail::cpu
#endif
