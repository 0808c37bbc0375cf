#include <charconv>
#include <optional>
#include <ostream>

#include <fmt/core.h>
#include <restride/dtype.hpp>
#include <restride/error.hpp>

namespace restride {
namespace {

std::optional<dtype> parse_opaque(std::string_view name, std::string_view prefix) {
  if (!name.starts_with(prefix)) return std::nullopt;
  const char* const end = name.data() + name.size();
  std::int64_t size = 0;
  const auto [stop, failure] = std::from_chars(name.data() + prefix.size(), end, size);
  if (failure != std::errc{} || stop != end) return std::nullopt;
  return dtype::opaque(size);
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
  const std::string_view code = name.substr(name.find_first_of("<|=") == 0 ? 1 : 0);
  auto type =
      find([&](const type_facts& row) { return name == row.name || name == row.short_name; });
  if (!type && !code.empty())
    type = find([&](const type_facts& row) { return code == row.numpy_code; });
  if (!type) type = parse_opaque(code, "V");
  if (!type) type = parse_opaque(name, "opaque");
  if (type) return *type;

  std::string known;
  for (const type_facts& row : type_table)
    known += fmt::format("{}{}", known.empty() ? "" : ", ", row.name);
  throw type_error{
      fmt::format("dtype: unknown type '{}'; the types are {}N for N bytes", name, known)};
}

std::string dtype::name() const {
  if (is_opaque()) return fmt::format("opaque{}", size_);
  return std::string{facts().name};
}

std::ostream& operator<<(std::ostream& out, dtype type) {
  return out << type.name();
}

}  // namespace restride
