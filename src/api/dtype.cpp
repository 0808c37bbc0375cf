#include <array>
#include <charconv>
#include <optional>
#include <ostream>

#include <fmt/core.h>
#include <restride/dtype.hpp>
#include <restride/error.hpp>

namespace restride {
namespace {

struct spelling {
  dtype type;
  std::string_view name;
  std::string_view short_name;  ///< Counts bits.
  std::string_view numpy_code;  ///< Counts bytes.
};

// In the order of `type_code`.
constexpr std::array<spelling, 15> spellings{{
    {dtype::boolean, "bool", "boolean", "b1"},
    {dtype::int8, "int8", "i8", "i1"},
    {dtype::int16, "int16", "i16", "i2"},
    {dtype::int32, "int32", "i32", "i4"},
    {dtype::int64, "int64", "i64", "i8"},
    {dtype::uint8, "uint8", "u8", "u1"},
    {dtype::uint16, "uint16", "u16", "u2"},
    {dtype::uint32, "uint32", "u32", "u4"},
    {dtype::uint64, "uint64", "u64", "u8"},
    {dtype::float16, "float16", "f16", "f2"},
    {dtype::bfloat16, "bfloat16", "bf16", ""},
    {dtype::float32, "float32", "f32", "f4"},
    {dtype::float64, "float64", "f64", "f8"},
    {dtype::complex64, "complex64", "c64", "c8"},
    {dtype::complex128, "complex128", "c128", "c16"},
}};

std::optional<dtype> parse_opaque(std::string_view name, std::string_view prefix) {
  if (!name.starts_with(prefix)) return std::nullopt;
  const char* const end = name.data() + name.size();
  std::int64_t size = 0;
  const auto [stop, failure] = std::from_chars(name.data() + prefix.size(), end, size);
  if (failure != std::errc{} || stop != end) return std::nullopt;
  return dtype::opaque(size);
}

std::optional<dtype> parse_numpy_code(std::string_view code) {
  if (code.starts_with('<') || code.starts_with('|') || code.starts_with('='))
    code.remove_prefix(1);
  for (const spelling& entry : spellings) {
    if (!code.empty() && code == entry.numpy_code) return entry.type;
  }
  return parse_opaque(code, "V");
}

}  // namespace

dtype dtype::opaque(std::int64_t size) {
  if (size <= 0) {
    throw type_error{fmt::format("dtype: an opaque element needs a positive size, not {}", size)};
  }
  return {type_code::opaque, size};
}

dtype dtype::parse(std::string_view name) {
  // Short names come before NumPy's codes: "u8" is uint8, and "<u8" is uint64.
  for (const spelling& entry : spellings) {
    if (name == entry.name || name == entry.short_name) return entry.type;
  }
  if (const auto type = parse_numpy_code(name)) return *type;
  if (const auto type = parse_opaque(name, "opaque")) return *type;

  std::string known;
  for (const spelling& entry : spellings) known += fmt::format("{}, ", entry.name);
  throw type_error{fmt::format("dtype: unknown type '{}'; the types are {}and opaqueN for N bytes",
                               name, known)};
}

std::string dtype::name() const {
  if (is_opaque()) return fmt::format("opaque{}", size_);
  return std::string{spellings[static_cast<std::size_t>(code_)].name};
}

std::ostream& operator<<(std::ostream& out, dtype type) {
  return out << type.name();
}

}  // namespace restride
