#pragma once

#include <bit>
#include <complex>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <type_traits>

// CUDA's half types are named, not included, so that they mean the same in every translation unit.
struct __half;         // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)
struct __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming)

namespace restride {

/// Storage for an IEEE 754 binary16 number. `copy` converts it.
struct float16 {
  std::uint16_t bits;
};

/// Storage for a bfloat16 number: the upper half of a float32.
struct bfloat16 {
  std::uint16_t bits;
};

enum class type_code : std::uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
  opaque,  ///< Bytes that are moved and never interpreted.
};

/// An element type chosen at run time.
class dtype {
 public:
  static const dtype boolean, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float16,
      bfloat16, float32, float64, complex64, complex128;

  /// Elements of `size` bytes. Throws `type_error` unless the size is positive.
  static dtype opaque(std::int64_t size);

  /// Reads "float32", "f32", NumPy's "f4" or "<f4", or "opaque12". Throws `type_error`.
  ///
  /// A bare "i8", "u8" or "f16" counts bits, so "i8" is int8, although NumPy counts bytes there and
  /// reads int64. With a byte order, as in "<i8", it is NumPy's. Python refuses the bare three.
  static dtype parse(std::string_view name);

  /// The type of `T`: numeric where restride knows it, and otherwise opaque.
  template <class T>
  static constexpr dtype of() noexcept;

  [[nodiscard]] constexpr type_code code() const noexcept { return code_; }
  [[nodiscard]] constexpr std::int64_t size() const noexcept { return size_; }
  [[nodiscard]] std::string name() const;

  [[nodiscard]] constexpr bool is_integer() const noexcept {
    return code_ >= type_code::int8 && code_ <= type_code::uint64;
  }
  [[nodiscard]] constexpr bool is_signed_integer() const noexcept {
    return code_ >= type_code::int8 && code_ <= type_code::int64;
  }
  [[nodiscard]] constexpr bool is_float() const noexcept {
    return code_ >= type_code::float16 && code_ <= type_code::float64;
  }
  [[nodiscard]] constexpr bool is_complex() const noexcept {
    return code_ == type_code::complex64 || code_ == type_code::complex128;
  }
  [[nodiscard]] constexpr bool is_opaque() const noexcept { return code_ == type_code::opaque; }

  friend constexpr bool operator==(dtype, dtype) = default;

 private:
  constexpr dtype(type_code code, std::int64_t size) noexcept : code_{code}, size_{size} {}

  type_code code_;
  std::int64_t size_;
};

inline constexpr dtype dtype::boolean{type_code::boolean, 1};
inline constexpr dtype dtype::int8{type_code::int8, 1};
inline constexpr dtype dtype::int16{type_code::int16, 2};
inline constexpr dtype dtype::int32{type_code::int32, 4};
inline constexpr dtype dtype::int64{type_code::int64, 8};
inline constexpr dtype dtype::uint8{type_code::uint8, 1};
inline constexpr dtype dtype::uint16{type_code::uint16, 2};
inline constexpr dtype dtype::uint32{type_code::uint32, 4};
inline constexpr dtype dtype::uint64{type_code::uint64, 8};
inline constexpr dtype dtype::float16{type_code::float16, 2};
inline constexpr dtype dtype::bfloat16{type_code::bfloat16, 2};
inline constexpr dtype dtype::float32{type_code::float32, 4};
inline constexpr dtype dtype::float64{type_code::float64, 8};
inline constexpr dtype dtype::complex64{type_code::complex64, 8};
inline constexpr dtype dtype::complex128{type_code::complex128, 16};

namespace detail {
template <class T, class... Candidates>
inline constexpr bool is_one_of = (std::is_same_v<T, Candidates> || ...);
}

template <class T>
constexpr dtype dtype::of() noexcept {
  using plain = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<plain, bool>) {
    return boolean;
  } else if constexpr (std::is_integral_v<plain> && sizeof(T) <= 8) {
    constexpr auto narrowest = std::is_signed_v<plain> ? type_code::int8 : type_code::uint8;
    return {static_cast<type_code>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T))),
            sizeof(T)};
  } else if constexpr (detail::is_one_of<plain, restride::float16, ::__half>) {
    return float16;
  } else if constexpr (detail::is_one_of<plain, restride::bfloat16, ::__nv_bfloat16>) {
    return bfloat16;
  } else if constexpr (std::is_same_v<plain, float>) {
    return float32;
  } else if constexpr (std::is_same_v<plain, double>) {
    return float64;
  } else if constexpr (std::is_same_v<plain, std::complex<float>>) {
    return complex64;
  } else if constexpr (std::is_same_v<plain, std::complex<double>>) {
    return complex128;
  } else {
    static_assert(std::is_trivially_copyable_v<plain>, "elements must be trivially copyable");
    return {type_code::opaque, sizeof(T)};
  }
}

std::ostream& operator<<(std::ostream& out, dtype type);

}  // namespace restride
