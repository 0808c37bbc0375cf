#include "npy_descr.hpp"

#include <charconv>
#include <cstdint>
#include <optional>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "byte_source.hpp"

namespace restride::detail::io {
namespace {

std::optional<dtype> find_type(std::string_view code) {
  const auto known = dtype::find([&](const type_facts& row) {
    return !row.numpy_code.empty() &&
           (code == row.numpy_code || code == row.numpy_letter || code == row.name);
  });
  if (known) return known;
  if (code == "f1") return dtype::float8_e5m2;  // ml_dtypes gives no other type this code.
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
  const std::string_view code = type.facts().numpy_code;
  if (code.empty()) return fmt::format("|V{}", type.size());
  return fmt::format("{}{}", type.size() == 1 ? '|' : '<', code);
}

}  // namespace restride::detail::io
