// A conversion passes through a small buffer of a working type: one loop loads, chosen by the
// source type, and another stores, chosen by the destination type. That needs far fewer loops than
// one for each pair of types.

#include "backend/cpu/rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "backend/cpu/scalar_cast.hpp"

namespace restride::detail::cpu {
namespace {

constexpr std::int64_t batch_size = 256;

template <std::int64_t Size>
void move_row(const row_start& start, const copy_axis& axis) {
  // Copied, or the compiler must assume that each store changes them.
  const row_start at = start;
  const copy_axis along = axis;
  if (along.source_stride == Size && along.destination_stride == Size) {
    std::memcpy(at.destination, at.source, along.extent * Size);
    return;
  }
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < along.extent; ++i) {
    std::memcpy(at.destination + i * along.destination_stride, at.source + i * along.source_stride,
                Size);
  }
}

row_function move_function(std::int64_t unit) {
  constexpr std::array by_log2{move_row<1>, move_row<2>, move_row<4>, move_row<8>, move_row<16>};
  return by_log2.at(std::countr_zero(static_cast<std::uint64_t>(unit)));
}

template <class Working, class Stored>
void load(const std::byte* source, std::int64_t stride, Working* values, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    Stored stored;
    std::memcpy(&stored, source + i * stride, sizeof stored);
    values[i] = static_cast<Working>(value_of(stored));
  }
}

template <class Working, class Stored, rounding Mode>
void store(const Working* values, std::byte* destination, std::int64_t stride, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    const auto stored = cast<Stored, Mode>(values[i]);
    std::memcpy(destination + i * stride, &stored, sizeof stored);
  }
}

template <class Working>
void scale_and_bias(Working* values, const coefficient* channel, std::int64_t stride,
                    std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    const coefficient& entry = channel[i * stride];
    values[i] =
        std::fma(values[i], static_cast<Working>(entry.scale), static_cast<Working>(entry.bias));
  }
}

/// Calls `choose` with a value of the type that stores elements of a numeric `type`.
template <class Choose>
auto with_stored_type(dtype type, Choose choose) {
  // clang-format off
  switch (type.code()) {
    case type_code::int8: return choose(std::int8_t{});
    case type_code::int16: return choose(std::int16_t{});
    case type_code::int32: return choose(std::int32_t{});
    case type_code::int64: return choose(std::int64_t{});
    case type_code::uint8: return choose(std::uint8_t{});
    case type_code::uint16: return choose(std::uint16_t{});
    case type_code::uint32: return choose(std::uint32_t{});
    case type_code::uint64: return choose(std::uint64_t{});
    case type_code::float16: return choose(float16{});
    case type_code::bfloat16: return choose(bfloat16{});
    case type_code::float32: return choose(float{});
    case type_code::float64: return choose(double{});
    case type_code::complex64: return choose(std::complex<float>{});
    case type_code::complex128: return choose(std::complex<double>{});
    default: return choose(bool_byte{});
  }
  // clang-format on
}

template <class Working>
class convert_row {
 public:
  explicit convert_row(const element_operation& operation)
      : load_{loader(operation.source)},
        store_{storer(operation.destination, operation.rounding)},
        affine_{operation.affine} {}

  void operator()(const row_start& at, const copy_axis& along) const {
    std::array<Working, batch_size> values;
    for (std::int64_t done = 0; done < along.extent; done += batch_size) {
      const std::int64_t count = std::min(batch_size, along.extent - done);
      load_(at.source + done * along.source_stride, along.source_stride, values.data(), count);
      if constexpr (std::is_floating_point_v<Working>) {
        if (affine_) {
          scale_and_bias(values.data(), at.channel + done * along.channel_stride,
                         along.channel_stride, count);
        }
      }
      store_(values.data(), at.destination + done * along.destination_stride,
             along.destination_stride, count);
    }
  }

 private:
  using load_function = void (*)(const std::byte*, std::int64_t, Working*, std::int64_t);
  using store_function = void (*)(const Working*, std::byte*, std::int64_t, std::int64_t);

  static load_function loader(dtype source) {
    if constexpr (std::is_integral_v<Working>) {
      return load<Working, Working>;
    } else {
      return with_stored_type(source, []<class Stored>(Stored) -> load_function {
        if constexpr (dtype::of<Stored>().is_complex()) {
          return load<Working, typename Stored::value_type>;
        } else {
          return load<Working, Stored>;
        }
      });
    }
  }

  static store_function storer(dtype destination, rounding mode) {
    return with_stored_type(destination, [&]<class Stored>(Stored) -> store_function {
      if constexpr (std::is_integral_v<Stored> && std::is_floating_point_v<Working>) {
        if (mode == rounding::zero) return store<Working, Stored, rounding::zero>;
      }
      return store<Working, Stored, rounding::nearest>;
    });
  }

  load_function load_;
  store_function store_;
  bool affine_;
};

}  // namespace

row_function row_function_for(const element_operation& operation) {
  const dtype source = operation.source;
  if (operation.is_move()) return move_function(source.size());
  if (operation.affine_in_float64) return convert_row<double>{operation};
  // Otherwise the working type holds the source exactly, so that the only rounding is the last.
  if (source.size() <= 2 || source == dtype::float32) return convert_row<float>{operation};
  if (source == dtype::int64) return convert_row<std::int64_t>{operation};
  if (source == dtype::uint64) return convert_row<std::uint64_t>{operation};
  return convert_row<double>{operation};
}

}  // namespace restride::detail::cpu
