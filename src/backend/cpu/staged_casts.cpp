// A conversion passes through a small buffer of a working type: one loop loads, chosen by the
// source type, and another stores, chosen by the destination type. That needs far fewer loops than
// one for each pair of types. The compiler vectorises them, once for each of Highway's targets.

#include "backend/cpu/staged_casts.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "backend/cpu/scalar_cast.hpp"
#include "backend/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/staged_casts.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace restride::detail::cpu::HWY_NAMESPACE {
namespace {

constexpr std::int64_t batch_size = 256;

template <class Working, class Stored>
HWY_FLATTEN void load_batch(const std::byte* source, Working* __restrict values,
                            std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    Stored stored;
    std::memcpy(&stored, source + i * sizeof stored, sizeof stored);
    values[i] = static_cast<Working>(value_of(stored));
  }
}

template <class Working, class Stored, rounding Mode>
HWY_FLATTEN void store_batch(const Working* values, std::byte* __restrict result,
                             std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    std::byte* const place = result + i * sizeof(Stored);
    if constexpr (is_complex<Stored>) {
      const auto real = static_cast<typename Stored::value_type>(values[i]);
      const typename Stored::value_type imaginary = 0;
      std::memcpy(place, &real, sizeof real);
      std::memcpy(place + sizeof real, &imaginary, sizeof real);
    } else {
      const auto stored = cast<Stored, Mode>(values[i]);
      std::memcpy(place, &stored, sizeof stored);
    }
  }
}

/// `values` are those of the row from element `first` on.
template <class Working>
void scale_and_bias(Working* values, std::int64_t first, std::int64_t count,
                    const row_coefficients& coefficients) {
  const auto* const scales = static_cast<const Working*>(coefficients.scales);
  const auto* const biases = static_cast<const Working*>(coefficients.biases);
  const auto scale = static_cast<Working>(coefficients.uniform.scale);
  const auto bias = static_cast<Working>(coefficients.uniform.bias);
  for (std::int64_t i = 0; i < count; ++i) {
    values[i] = scales == nullptr ? std::fma(values[i], scale, bias)
                                  : std::fma(values[i], scales[first + i], biases[first + i]);
  }
}

template <class Working>
using load_function = void (*)(const std::byte*, Working*, std::int64_t);
template <class Working>
using store_function = void (*)(const Working*, std::byte*, std::int64_t);

template <class Working>
load_function<Working> loader(dtype source) {
  if constexpr (std::is_integral_v<Working>) {
    return load_batch<Working, Working>;
  } else {
    return with_stored_type(source, []<class Stored>(Stored) -> load_function<Working> {
      if constexpr (dtype::of<Stored>().is_complex()) {
        return nullptr;  // A problem's source is real.
      } else {
        return load_batch<Working, Stored>;
      }
    });
  }
}

template <class Working>
store_function<Working> storer(dtype destination, rounding mode) {
  return with_stored_type(destination, [&]<class Stored>(Stored) -> store_function<Working> {
    if constexpr (std::is_integral_v<Stored> && std::is_floating_point_v<Working>) {
      if (mode == rounding::zero) return store_batch<Working, Stored, rounding::zero>;
    }
    return store_batch<Working, Stored, rounding::nearest>;
  });
}

template <class Working>
void cast_through(const element_operation& operation, const std::byte* source, std::byte* result,
                  std::int64_t count, const row_coefficients& coefficients) {
  const auto load = loader<Working>(operation.source);
  const auto store = storer<Working>(operation.destination, operation.rounding);
  alignas(line_bytes) std::array<Working, batch_size> values;
  for (std::int64_t done = 0; done < count; done += batch_size) {
    const std::int64_t batch = std::min(batch_size, count - done);
    load(source + done * operation.source.size(), values.data(), batch);
    if constexpr (std::is_floating_point_v<Working>) {
      if (operation.affine) scale_and_bias(values.data(), done, batch, coefficients);
    }
    store(values.data(), result + done * operation.destination.size(), batch);
  }
}

auto cast_function(const element_operation& operation) {
  const dtype source = operation.source;
  if (operation.affine_in_float64) return cast_through<double>;
  // Otherwise the working type holds the source exactly, so that the only rounding is the last.
  if (source.size() <= 2 || source == dtype::float32) return cast_through<float>;
  if (source == dtype::int64) return cast_through<std::int64_t>;
  if (source == dtype::uint64) return cast_through<std::uint64_t>;
  return cast_through<double>;
}

void target_cast_in_stages(const element_operation& operation, const std::byte* source,
                           std::byte* result, std::int64_t count,
                           const row_coefficients& coefficients) {
  cast_function(operation)(operation, source, result, count, coefficients);
}

template <class Value, class Working>
void fold_rows(const value_rows& rows, Working* __restrict scales, Working* __restrict biases) {
  const auto [values, count, unused, has_bias] = rows;
  for (std::int64_t i = 0; i < count; ++i) {
    std::array<Value, 4> own;
#pragma GCC unroll 4
    for (std::size_t k = 0; k < own.size(); ++k)
      std::memcpy(&own[k], values[k] + i * sizeof(Value), sizeof(Value));
    scales[i] = static_cast<Working>(own[0] / own[3]);
    biases[i] = static_cast<Working>((own[1] - own[2]) / own[3]);
  }
  if (!has_bias) std::fill_n(biases, count, Working{-0.0});
}

void target_fold_values(const value_rows& rows, bool to_float64, void* scales, void* biases) {
  if (to_float64)
    return fold_rows<double>(rows, static_cast<double*>(scales), static_cast<double*>(biases));
  (rows.are_float64
       ? fold_rows<double, float>
       : fold_rows<float, float>)(rows, static_cast<float*>(scales), static_cast<float*>(biases));
}

}  // namespace
}  // namespace restride::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::detail::cpu {

HWY_EXPORT(target_cast_in_stages);
HWY_EXPORT(target_fold_values);

void fold_values(const value_rows& rows, bool to_float64, void* scales, void* biases) {
  HWY_DYNAMIC_DISPATCH(target_fold_values)(rows, to_float64, scales, biases);
}

void cast_in_stages(const element_operation& operation, const std::byte* source, std::byte* result,
                    std::int64_t count, const row_coefficients& coefficients) {
  HWY_DYNAMIC_DISPATCH(target_cast_in_stages)(operation, source, result, count, coefficients);
}

}  // namespace restride::detail::cpu
#endif
