#include "npy_descr.hpp"

#include <charconv>
#include <cstdint>
#include <optional>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "byte_source.hpp"

namespace restride::detail::io {
namespace {

struct numpy_type {
  dtype type;
  std::string_view code;    ///< The kind and the size in bytes, as NumPy writes it.
  std::string_view letter;  ///< The one-letter code, which NumPy also reads.
};

constexpr numpy_type numpy_types[] = {
    {dtype::boolean, "b1", "?"},   {dtype::int8, "i1", "b"},        {dtype::int16, "i2", "h"},
    {dtype::int32, "i4", "i"},     {dtype::int64, "i8", "q"},       {dtype::uint8, "u1", "B"},
    {dtype::uint16, "u2", "H"},    {dtype::uint32, "u4", "I"},      {dtype::uint64, "u8", "Q"},
    {dtype::float16, "f2", "e"},   {dtype::float32, "f4", "f"},     {dtype::float64, "f8", "d"},
    {dtype::complex64, "c8", "F"}, {dtype::complex128, "c16", "D"},
};

std::optional<dtype> find_type(std::string_view code) {
  for (const auto& known : numpy_types) {
    if (code == known.code || code == known.letter || code == known.type.name()) return known.type;
  }
  if (!code.starts_with('V')) return std::nullopt;
  std::int64_t size = 0;
  const char* end = code.data() + code.size();
  if (std::from_chars(code.data() + 1, end, size).ptr != end || size <= 0) return std::nullopt;
  return dtype::opaque(size);
}

std::string_view name_unsupported(std::string_view code) {
  if (code.starts_with('[')) return "a structured array";
  if (code.starts_with('O')) return "an object array, which is a pickle";
  if (code.starts_with('S') || code.starts_with('U')) return "a string array";
  if (code.starts_with('M') || code.starts_with('m')) return "an array of dates or durations";
  if (code == "f12" || code == "f16" || code == "c24" || code == "c32") return "long doubles";
  return "elements of an unknown type";
}

}  // namespace

npy_element parse_npy_descr(std::string_view descr, std::string_view subject) {
  const auto code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  if (const auto type = find_type(code)) return {*type, descr.starts_with('>')};
  throw type_error{fmt::format("{} holds {} (descr {}); only numbers and bools are read", subject,
                               name_unsupported(code), printable(descr))};
}

std::string format_npy_descr(dtype type) {
  for (const auto& known : numpy_types) {
    if (known.type == type) return fmt::format("{}{}", type.size() == 1 ? '|' : '<', known.code);
  }
  return fmt::format("|V{}", type.size());
}

}  // namespace restride::detail::io
