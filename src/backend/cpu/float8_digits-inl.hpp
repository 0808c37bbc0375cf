// Float8 is read by way of float16, which most processors can convert.

// Highway's guard, which lets this in once for each target.
#if defined(RESTRIDE_CPU_FLOAT8_DIGITS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RESTRIDE_CPU_FLOAT8_DIGITS_INL
#undef RESTRIDE_CPU_FLOAT8_DIGITS_INL
#else
#define RESTRIDE_CPU_FLOAT8_DIGITS_INL
#endif

#include <hwy/highway.h>

#include "backend/cpu/scalar_cast.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::detail::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The float16 numbers with the same digits. `D` has signed lanes of 16 bits.
template <class Stored, class D>
HWY_INLINE auto digits_of_float8(D d, const std::byte* source) {
  const auto bytes = hn::PromoteTo(
      d, hn::LoadU(hn::Rebind<std::int8_t, D>{}, reinterpret_cast<const std::int8_t*>(source)));
  if constexpr (!float8_format<Stored>::is_e4m3) return hn::ShiftLeft<8>(bytes);
  const auto digits = hn::AndNot(hn::Set(d, 0x4000), hn::ShiftLeft<7>(bytes));
  // Only a NaN carries into the bit that was cleared.
  return hn::Or(digits, hn::And(hn::Add(digits, hn::Set(d, 0x80)), hn::Set(d, 0x4000)));
}

/// From the value of those digits to the float8's own.
template <class Stored, class V>
HWY_INLINE V with_float8_exponent(V value) {
  return float8_format<Stored>::is_e4m3 ? hn::Mul(value, hn::Set(hn::DFromV<V>{}, 256)) : value;
}

}  // namespace restride::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
