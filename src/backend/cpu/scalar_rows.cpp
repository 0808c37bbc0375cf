// A conversion passes through a small buffer of a working type: one loop loads, chosen by the
// source type, and another stores, chosen by the destination type. That needs far fewer loops than
// one for each pair of types.

#include "backend/cpu/scalar_rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "backend/cpu/scalar_cast.hpp"

namespace restride::detail::cpu {
namespace {

constexpr std::int64_t batch_size = 256;

template <class Working, class Stored>
void load(const std::byte* source, Working* values, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    Stored stored;
    std::memcpy(&stored, source + i * sizeof stored, sizeof stored);
    values[i] = static_cast<Working>(value_of(stored));
  }
}

template <class Working, class Stored, rounding Mode>
void store(const Working* values, std::byte* result, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    const auto stored = cast<Stored, Mode>(values[i]);
    std::memcpy(result + i * sizeof stored, &stored, sizeof stored);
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
    return load<Working, Working>;
  } else {
    return with_stored_type(source, []<class Stored>(Stored) -> load_function<Working> {
      if constexpr (dtype::of<Stored>().is_complex()) {
        return nullptr;  // A problem's source is real.
      } else {
        return load<Working, Stored>;
      }
    });
  }
}

template <class Working>
store_function<Working> storer(dtype destination, rounding mode) {
  return with_stored_type(destination, [&]<class Stored>(Stored) -> store_function<Working> {
    if constexpr (std::is_integral_v<Stored> && std::is_floating_point_v<Working>) {
      if (mode == rounding::zero) return store<Working, Stored, rounding::zero>;
    }
    return store<Working, Stored, rounding::nearest>;
  });
}

template <class Working>
void cast_through(const element_operation& operation, const std::byte* source, std::byte* result,
                  std::int64_t count, const row_coefficients& coefficients) {
  const auto load_batch = loader<Working>(operation.source);
  const auto store_batch = storer<Working>(operation.destination, operation.rounding);
  std::array<Working, batch_size> values;
  for (std::int64_t done = 0; done < count; done += batch_size) {
    const std::int64_t batch = std::min(batch_size, count - done);
    load_batch(source + done * operation.source.size(), values.data(), batch);
    if constexpr (std::is_floating_point_v<Working>) {
      if (operation.affine) scale_and_bias(values.data(), done, batch, coefficients);
    }
    store_batch(values.data(), result + done * operation.destination.size(), batch);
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

}  // namespace

void cast_one_by_one(const element_operation& operation, const std::byte* source, std::byte* result,
                     std::int64_t count, const row_coefficients& coefficients) {
  cast_function(operation)(operation, source, result, count, coefficients);
}

}  // namespace restride::detail::cpu
