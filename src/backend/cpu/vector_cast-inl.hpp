// Vector casts, with the same bits as those of scalar_cast.hpp. Highway's own bfloat16 demotion
// truncates, and so do its float16 conversions where the processor has none, so those are done here
// on integers.

// Highway's guard, which lets this in once for each target.
#if defined(RESTRIDE_CPU_VECTOR_CAST_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RESTRIDE_CPU_VECTOR_CAST_INL
#undef RESTRIDE_CPU_VECTOR_CAST_INL
#else
#define RESTRIDE_CPU_VECTOR_CAST_INL
#endif

#include <hwy/highway.h>

#include "backend/cpu/float8_digits-inl.hpp"
#include "backend/cpu/scalar_cast.hpp"
#include "backend/cpu/vector_access-inl.hpp"

#define RESTRIDE_HAS_VECTOR_CASTS \
  (HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128 && HWY_HAVE_FLOAT64)

#if RESTRIDE_HAS_VECTOR_CASTS

HWY_BEFORE_NAMESPACE();
namespace restride::detail::cpu::HWY_NAMESPACE {

inline constexpr bool has_float16_instructions = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;

// Enough that the branches, which are taken once a block, cost little.
inline constexpr int vectors_in_block = 4;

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

/// Rounds to nearest even above the lowest `Count` bits, which are then no part of the result.
template <int Count, class V>
HWY_INLINE V round_off_bits(V bits) {
  const hn::DFromV<V> d;
  const V odd = hn::And(hn::ShiftRight<Count>(bits), hn::Set(d, 1));
  return hn::Add(hn::Add(bits, hn::Set(d, (1 << (Count - 1)) - 1)), odd);
}

/// Shifts right, rounding to nearest even.
template <int Count>
HWY_INLINE word_vector drop_bits(word_vector bits) {
  return hn::ShiftRight<Count>(round_off_bits<Count>(bits));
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

/// As in `to_float8`, for a magnitude that the type can hold. Modulo 256, the result's bits are the
/// sum of this word and of its exponent, moved down to its place.
template <class Stored>
HWY_INLINE word_vector rounded_to_float8(word_vector size) {
  using format = float8_format<Stored>;
  constexpr int spare_bits = 23 - format::fraction_bits;
  // It makes up for the lowest exponent and for the rounder's. Being even, it keeps ties as they
  // are.
  constexpr int offset =
      (0 - ((format::lowest_exponent + spare_bits) << format::fraction_bits)) & 0xff;
  const word_vector exponent =
      hn::Max(hn::And(size, word(0x7f800000)), word(format::lowest_exponent << 23));
  const word_vector rounder = hn::Add(exponent, word(spare_bits << 23 | offset));
  return hn::BitCast(words{}, hn::Add(hn::BitCast(floats{}, size), hn::BitCast(floats{}, rounder)));
}

/// Only the low byte of each word counts.
template <class Stored>
HWY_INLINE word_vector to_float8_bits(float_vector value) {
  using format = float8_format<Stored>;
  const word_vector bits = hn::BitCast(words{}, value);
  const word_vector size = hn::And(bits, word(0x7fffffff));
  const word_vector sum =
      rounded_to_float8<Stored>(hn::Min(size, word(std::bit_cast<std::int32_t>(format::limit))));
  const word_vector magnitude = hn::Add(sum, hn::ShiftRight<23 - format::fraction_bits>(sum));
  return hn::IfThenElse(hn::Gt(size, word(0x7f800000)), word(0x7f),
                        hn::Xor(magnitude, hn::ShiftRight<24>(hn::Xor(bits, size))));
}

template <class Stored, class V>
HWY_INLINE float_vector from_digits(V digits) {
  const float_vector value = [&]() HWY_ATTR {
    if constexpr (has_float16_instructions) {
      return hn::PromoteTo(floats{}, hn::BitCast(hn::Rebind<hwy::float16_t, floats>{}, digits));
    } else {
      return from_float16_bits(hn::And(hn::PromoteTo(words{}, digits), word(0xffff)));
    }
  }();
  return with_float8_exponent<Stored>(value);
}

/// Loads elements of `Stored` into the working type of `D`, exactly.
template <class Stored, class D>
HWY_INLINE hn::Vec<D> load_values(D d, const std::byte* source) {
  const hn::Rebind<std::int32_t, D> integers;
  if constexpr (std::is_same_v<Stored, hn::TFromD<D>>) {
    return load_as<Stored>(d, source);
  } else if constexpr (is_one_of<Stored, float, std::int32_t>) {
    return hn::PromoteTo(d, load_as<Stored>(d, source));
  } else if constexpr (std::is_same_v<Stored, float16> && has_float16_instructions) {
    return hn::PromoteTo(d, load_as<hwy::float16_t>(d, source));
  } else if constexpr (is_one_of<Stored, float16, bfloat16>) {
    const word_vector bits = hn::PromoteTo(integers, load_as<std::uint16_t>(d, source));
    if constexpr (std::is_same_v<Stored, float16>) return from_float16_bits(bits);
    return hn::BitCast(d, hn::ShiftLeft<16>(bits));
  } else if constexpr (is_float8<Stored>) {
    return from_digits<Stored>(digits_of_float8<Stored>(hn::Rebind<std::int16_t, D>{}, source));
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
  } else if constexpr (is_float8<Stored>) {
    return to_float8_bits<Stored>(value);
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
  const hn::Repartition<Half, hn::DFromV<V>> d;
  return hn::ConcatEven(d, hn::BitCast(d, second), hn::BitCast(d, first));
}

template <class Stored, class D>
HWY_INLINE void store_vector(D d, hn::Vec<D> value, std::byte* result) {
  if constexpr (std::is_same_v<Stored, hn::TFromD<D>>) {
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

}  // namespace restride::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
#endif
