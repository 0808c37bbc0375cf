#pragma once

#include <array>
#include <bit>
#include <complex>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include <restride/export.hpp>

// CUDA's types are named, not included, so that they mean the same in every translation unit.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
struct __nv_fp8_e8m0;
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace RESTRIDE_EXPORT restride {

/// Storage for an IEEE 754 binary16 number. `copy` converts it.
struct float16 {
  std::uint16_t bits;
};

/// Storage for a bfloat16 number: the upper half of a float32.
struct bfloat16 {
  std::uint16_t bits;
};

/// Storage for a float of 4 exponent bits and 3 fraction bits, up to 448. It has no infinity.
struct float8_e4m3fn {
  std::uint8_t bits;
};

/// Storage for the upper half of a float16.
struct float8_e5m2 {
  std::uint8_t bits;
};

/// Storage for a scale: 2 to the power of the byte less 127, or NaN for 255.
struct float8_e8m0fnu {
  std::uint8_t bits;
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
  float8_e4m3fn,
  float8_e5m2,
  float8_e8m0fnu,
  opaque,  ///< Bytes that are moved and never interpreted.
};

enum class type_kind : std::uint8_t {
  boolean,
  signed_integer,
  unsigned_integer,
  floating,
  complex,
  opaque
};

/// All that restride knows of a type, apart from how to convert it.
struct type_facts {
  type_code code;
  type_kind kind;
  int size;
  int exponent_bits;  ///< Of a float, or of each part of a complex number.
  int fraction_bits;
  std::string_view name;
  std::string_view short_name;  ///< Counts bits.
  std::string_view numpy_code;  ///< Counts bytes. Empty if NumPy lacks the type.
  std::string_view numpy_letter;
  const char* buffer_format;  ///< As Python's `struct` writes it, or null.
  std::uint8_t dlpack_code;
};

/// Every type, in the order of the codes.
// clang-format off
inline constexpr std::array<type_facts, 19> type_table{{
  {type_code::boolean,        type_kind::boolean,           1,  0,  0, "bool",           "boolean", "b1",  "?", "?",   6},
  {type_code::int8,           type_kind::signed_integer,    1,  0,  0, "int8",           "i8",      "i1",  "b", "b",   0},
  {type_code::int16,          type_kind::signed_integer,    2,  0,  0, "int16",          "i16",     "i2",  "h", "h",   0},
  {type_code::int32,          type_kind::signed_integer,    4,  0,  0, "int32",          "i32",     "i4",  "i", "i",   0},
  {type_code::int64,          type_kind::signed_integer,    8,  0,  0, "int64",          "i64",     "i8",  "q", "l",   0},
  {type_code::uint8,          type_kind::unsigned_integer,  1,  0,  0, "uint8",          "u8",      "u1",  "B", "B",   1},
  {type_code::uint16,         type_kind::unsigned_integer,  2,  0,  0, "uint16",         "u16",     "u2",  "H", "H",   1},
  {type_code::uint32,         type_kind::unsigned_integer,  4,  0,  0, "uint32",         "u32",     "u4",  "I", "I",   1},
  {type_code::uint64,         type_kind::unsigned_integer,  8,  0,  0, "uint64",         "u64",     "u8",  "Q", "L",   1},
  {type_code::float16,        type_kind::floating,          2,  5, 10, "float16",        "f16",     "f2",  "e", "e",   2},
  {type_code::bfloat16,       type_kind::floating,          2,  8,  7, "bfloat16",       "bf16",    "",    "",  {},    4},
  {type_code::float32,        type_kind::floating,          4,  8, 23, "float32",        "f32",     "f4",  "f", "f",   2},
  {type_code::float64,        type_kind::floating,          8, 11, 52, "float64",        "f64",     "f8",  "d", "d",   2},
  {type_code::complex64,      type_kind::complex,           8,  8, 23, "complex64",      "c64",     "c8",  "F", "Zf",  5},
  {type_code::complex128,     type_kind::complex,          16, 11, 52, "complex128",     "c128",    "c16", "D", "Zd",  5},
  {type_code::float8_e4m3fn,  type_kind::floating,          1,  4,  3, "float8_e4m3fn",  "e4m3",    "",    "",  {},   10},
  {type_code::float8_e5m2,    type_kind::floating,          1,  5,  2, "float8_e5m2",    "e5m2",    "",    "",  {},   12},
  {type_code::float8_e8m0fnu, type_kind::floating,          1,  8,  0, "float8_e8m0fnu", "e8m0",    "",    "",  {},   14},
  {type_code::opaque,         type_kind::opaque,            0,  0,  0, "opaque",         "",        "",    "",  {},    0},
}};
// clang-format on

/// An element type chosen at run time.
class dtype {
 public:
  static const dtype boolean, int8, int16, int32, int64, uint8, uint16, uint32, uint64, float16,
      bfloat16, float32, float64, complex64, complex128, float8_e4m3fn, float8_e5m2, float8_e8m0fnu;

  /// The first type, other than opaque, whose facts satisfy `wanted`.
  template <class Predicate>
  static constexpr std::optional<dtype> find(const Predicate& wanted) {
    for (const type_facts& row : type_table) {
      if (row.kind != type_kind::opaque && wanted(row)) return dtype{row.code};
    }
    return {};
  }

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

  [[nodiscard]] constexpr const type_facts& facts() const noexcept {
    return type_table[static_cast<std::size_t>(code_)];
  }
  [[nodiscard]] constexpr type_kind kind() const noexcept { return facts().kind; }
  /// The type of each part of a complex number. Any other type is its own.
  [[nodiscard]] constexpr dtype part() const noexcept {
    return !is_complex() ? *this : dtype{size_ == 8 ? type_code::float32 : type_code::float64};
  }

  [[nodiscard]] constexpr bool is_integer() const noexcept {
    return is_signed_integer() || kind() == type_kind::unsigned_integer;
  }
  [[nodiscard]] constexpr bool is_signed_integer() const noexcept {
    return kind() == type_kind::signed_integer;
  }
  [[nodiscard]] constexpr bool is_float() const noexcept { return kind() == type_kind::floating; }
  [[nodiscard]] constexpr bool is_float8() const noexcept { return is_float() && size_ == 1; }
  [[nodiscard]] constexpr bool is_complex() const noexcept { return kind() == type_kind::complex; }
  [[nodiscard]] constexpr bool is_opaque() const noexcept { return code_ == type_code::opaque; }

  friend constexpr bool operator==(dtype, dtype) = default;

 private:
  explicit constexpr dtype(type_code code) noexcept : code_{code}, size_{facts().size} {}
  constexpr dtype(type_code code, std::int64_t size) noexcept : code_{code}, size_{size} {}

  type_code code_;
  std::int64_t size_;
};

inline constexpr dtype dtype::boolean{type_code::boolean};
inline constexpr dtype dtype::int8{type_code::int8};
inline constexpr dtype dtype::int16{type_code::int16};
inline constexpr dtype dtype::int32{type_code::int32};
inline constexpr dtype dtype::int64{type_code::int64};
inline constexpr dtype dtype::uint8{type_code::uint8};
inline constexpr dtype dtype::uint16{type_code::uint16};
inline constexpr dtype dtype::uint32{type_code::uint32};
inline constexpr dtype dtype::uint64{type_code::uint64};
inline constexpr dtype dtype::float16{type_code::float16};
inline constexpr dtype dtype::bfloat16{type_code::bfloat16};
inline constexpr dtype dtype::float32{type_code::float32};
inline constexpr dtype dtype::float64{type_code::float64};
inline constexpr dtype dtype::complex64{type_code::complex64};
inline constexpr dtype dtype::complex128{type_code::complex128};
inline constexpr dtype dtype::float8_e4m3fn{type_code::float8_e4m3fn};
inline constexpr dtype dtype::float8_e5m2{type_code::float8_e5m2};
inline constexpr dtype dtype::float8_e8m0fnu{type_code::float8_e8m0fnu};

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
  } else if constexpr (detail::is_one_of<plain, restride::float8_e4m3fn, ::__nv_fp8_e4m3>) {
    return float8_e4m3fn;
  } else if constexpr (detail::is_one_of<plain, restride::float8_e5m2, ::__nv_fp8_e5m2>) {
    return float8_e5m2;
  } else if constexpr (detail::is_one_of<plain, restride::float8_e8m0fnu, ::__nv_fp8_e8m0>) {
    return float8_e8m0fnu;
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

}  // namespace RESTRIDE_EXPORT restride
