// Vector casts, with the same bits as those of scalar_cast.hpp. Highway includes this file once for
// each target. Its own bfloat16 demotion truncates, and so do its float16 conversions where the
// processor has none, so those are done here on integers.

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

#include "backend/cpu/vector_access-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::detail::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128 || !HWY_HAVE_FLOAT64

cast_kernel target_cast_kernel(const element_operation& /*operation*/) {
  return nullptr;
}

picking_cast_kernel target_picking_cast_kernel(const element_operation& /*operation*/) {
  return nullptr;
}

#else

constexpr bool has_float16_instructions = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;

// Enough that the branches, which are taken once a block, cost little.
constexpr int vectors_in_block = 4;

template <class Working>
using working_lanes = hn::CappedTag<Working, cast_block / vectors_in_block>;
using floats = working_lanes<float>;
using words = hn::RebindToSigned<floats>;
using float_vector = hn::Vec<floats>;
using word_vector = hn::Vec<words>;

/// As many `T` as `D` has lanes.
template <class T, class D>
HWY_INLINE auto load_as(D /*lanes*/, const std::byte* source) {
  return load(hn::Rebind<T, D>{}, source);
}

HWY_INLINE word_vector word(std::int32_t value) {
  return hn::Set(words{}, value);
}

/// Shifts right, rounding to nearest even.
template <int Count>
HWY_INLINE word_vector drop_bits(word_vector bits) {
  const word_vector odd = hn::And(hn::ShiftRight<Count>(bits), word(1));
  return hn::ShiftRight<Count>(hn::Add(hn::Add(bits, odd), word((1 << (Count - 1)) - 1)));
}

HWY_INLINE float_vector from_float16_bits(word_vector half) {
  const word_vector rest = hn::And(half, word(0x7fff));
  const word_vector normal = hn::Add(hn::ShiftLeft<13>(rest), word((127 - 15) << 23));
  const float_vector subnormal =
      hn::Mul(hn::ConvertTo(floats{}, rest), hn::Set(floats{}, 0x1p-24F));
  word_vector bits =
      hn::IfThenElse(hn::Lt(rest, word(0x0400)), hn::BitCast(words{}, subnormal), normal);
  bits = hn::Or(bits, hn::IfThenElseZero(hn::Gt(rest, word(0x7bff)), word(0x7f800000)));
  return hn::BitCast(floats{}, hn::Or(bits, hn::ShiftLeft<16>(hn::Xor(half, rest))));
}

HWY_INLINE word_vector to_float16_bits(float_vector value) {
  const word_vector size = hn::BitCast(words{}, hn::Abs(value));
  const word_vector normal = drop_bits<13>(hn::Sub(size, word((127 - 15) << 23)));
  // The floats next to a half are as far apart as the subnormals, so the addition rounds.
  const float_vector half = hn::Set(floats{}, 0.5F);
  const word_vector subnormal =
      hn::Sub(hn::BitCast(words{}, hn::Add(hn::Abs(value), half)), hn::BitCast(words{}, half));
  word_vector rest = hn::IfThenElse(hn::Lt(size, word((127 - 14) << 23)), subnormal,
                                    hn::Min(normal, word(0x7c00)));
  rest = hn::IfThenElse(hn::Gt(size, word(0x7f800000)), word(0x7e00), rest);
  return hn::Or(rest, hn::And(hn::ShiftRight<16>(hn::BitCast(words{}, value)), word(0x8000)));
}

HWY_INLINE word_vector to_bfloat16_bits(float_vector value) {
  const word_vector bits = hn::BitCast(words{}, value);
  return hn::IfThenElse(hn::RebindMask(words{}, hn::IsNaN(value)), word(0x7fc0),
                        drop_bits<16>(bits));
}

/// Loads elements of `Stored` into the working type of `D`, exactly.
template <class Stored, class D>
HWY_INLINE hn::Vec<D> load_values(D d, const std::byte* source) {
  const hn::Rebind<std::int32_t, D> integers;
  if constexpr (std::is_same_v<Stored, hn::TFromD<D> >) {
    return load_as<Stored>(d, source);
  } else if constexpr (is_one_of<Stored, float, std::int32_t>) {
    return hn::PromoteTo(d, load_as<Stored>(d, source));
  } else if constexpr (std::is_same_v<Stored, float16> && has_float16_instructions) {
    return hn::PromoteTo(d, load_as<hwy::float16_t>(d, source));
  } else if constexpr (is_one_of<Stored, float16, bfloat16>) {
    const word_vector bits = hn::PromoteTo(integers, load_as<std::uint16_t>(d, source));
    if constexpr (std::is_same_v<Stored, float16>) return from_float16_bits(bits);
    return hn::BitCast(d, hn::ShiftLeft<16>(bits));
  } else if constexpr (std::is_same_v<Stored, bool_byte>) {
    const word_vector bytes = hn::PromoteTo(integers, load_as<std::uint8_t>(d, source));
    return hn::ConvertTo(d, hn::Min(bytes, word(1)));
  } else if constexpr (std::is_same_v<D, floats>) {
    return hn::ConvertTo(d, hn::PromoteTo(integers, load_as<Stored>(d, source)));
  } else {
    return hn::PromoteTo(d, hn::PromoteTo(integers, load_as<Stored>(d, source)));
  }
}

/// Saturates to the range of `Stored`. NaN gives 0.
template <class Stored, class D>
HWY_INLINE hn::Vec<D> clamp_to(D d, hn::Vec<D> value) {
  if constexpr (std::is_unsigned_v<Stored>) {
    value = hn::IfThenElseZero(hn::Gt(value, hn::Zero(d)), value);
  } else {
    value = hn::IfThenElseZero(hn::Eq(value, value), value);
    value = hn::Max(value, hn::Set(d, std::numeric_limits<Stored>::min()));
  }
  return hn::Min(value, hn::Set(d, std::numeric_limits<Stored>::max()));
}

/// The bits of a `Stored` of one or two bytes, at the low end of each word.
template <class Stored>
HWY_INLINE word_vector to_low_bits(float_vector value) {
  const floats d;
  if constexpr (std::is_same_v<Stored, float16>) {
    return to_float16_bits(value);
  } else if constexpr (std::is_same_v<Stored, bfloat16>) {
    return to_bfloat16_bits(value);
  } else if constexpr (std::is_same_v<Stored, bool_byte>) {
    return hn::IfThenZeroElse(hn::RebindMask(words{}, hn::Eq(value, hn::Zero(d))), word(1));
  } else {
    // The floats near this are the integers, so the addition rounds.
    return hn::BitCast(words{}, hn::Add(clamp_to<Stored>(d, value), hn::Set(d, 0x1.8p23F)));
  }
}

/// Joins the low halves of the lanes of two vectors. `Half` is such a half.
template <class Half, class V>
HWY_INLINE auto low_halves(V first, V second) {
  const hn::Repartition<Half, floats> d;
  return hn::ConcatEven(d, hn::BitCast(d, second), hn::BitCast(d, first));
}

template <class Stored, class D>
HWY_INLINE void store_vector(D d, hn::Vec<D> value, std::byte* result) {
  if constexpr (std::is_same_v<Stored, hn::TFromD<D> >) {
    store(value, result);
  } else if constexpr (std::is_same_v<Stored, float>) {
    store(hn::DemoteTo(hn::Rebind<float, D>{}, value), result);
  } else if constexpr (std::is_same_v<Stored, float16>) {
    store(hn::DemoteTo(hn::Rebind<hwy::float16_t, D>{}, value), result);
  } else {
    const auto integers =
        hn::DemoteTo(hn::Rebind<std::int32_t, D>{}, hn::Round(clamp_to<Stored>(d, value)));
    if constexpr (std::is_same_v<Stored, std::int32_t>) {
      store(integers, result);
    } else {
      store(hn::DemoteTo(hn::Rebind<Stored, D>{}, integers), result);
    }
  }
}

template <class Stored, class D>
HWY_INLINE void store_block(D d, const hn::Vec<D> (&values)[vectors_in_block], std::byte* result) {
  constexpr std::int64_t bytes = hn::MaxLanes(d) * sizeof(Stored);
  if constexpr (std::is_same_v<D, floats> && sizeof(Stored) <= 2 &&
                !(std::is_same_v<Stored, float16> && has_float16_instructions)) {
    // Narrowing several vectors together takes fewer steps than each alone.
    const auto first =
        low_halves<std::uint16_t>(to_low_bits<Stored>(values[0]), to_low_bits<Stored>(values[1]));
    const auto second =
        low_halves<std::uint16_t>(to_low_bits<Stored>(values[2]), to_low_bits<Stored>(values[3]));
    if constexpr (sizeof(Stored) == 1) {
      store(low_halves<std::uint8_t>(first, second), result);
    } else {
      store(first, result);
      store(second, result + 2 * bytes);
    }
  } else {
#pragma GCC unroll 4
    for (int v = 0; v < vectors_in_block; ++v)
      store_vector<Stored>(d, values[v], result + v * bytes);
  }
}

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

template <class From, class To>
constexpr cast_kernel kernel_for() {
  constexpr auto is_wide = []<class T>(T) { return is_one_of<T, std::int32_t, double>; };
  constexpr auto is_plain = []<class T>(T) { return std::is_arithmetic_v<T>; };
  if constexpr (!is_wide(From{}) && !is_wide(To{})) {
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
