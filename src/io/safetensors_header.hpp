#pragma once

// A safetensors file is the length of its header in eight bytes, the header in JSON, and then each
// tensor's elements, row-major and little-endian, with no gaps.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <restride/layout.hpp>

namespace restride::detail::io {

inline constexpr std::int64_t safetensors_length_bytes = 8;
inline constexpr std::int64_t longest_safetensors_header = 100'000'000;

struct tensor_type {
  std::string_view code;
  std::string_view name;  ///< restride's, or else a foreign one.
  int bits;
  bool is_foreign = false;
};

/// Null if the format has none of that name.
const tensor_type* find_tensor_type(std::string_view name);

struct tensor_entry {
  std::string name;
  const tensor_type* type = nullptr;
  std::vector<std::int64_t> shape{};  ///< It counts elements, however few bits they have.
  byte_range bytes{};                 ///< From the header's end.

  /// As restride shows it. Its offset is 0.
  [[nodiscard]] layout elements() const;
};

struct safetensors_header {
  std::vector<tensor_entry> tensors;  ///< In the order of their bytes.
  std::map<std::string, std::string> metadata;
};

/// The tensors must fill `data_bytes` exactly. Throws an `io_error` that starts with `subject`.
safetensors_header parse_safetensors_header(std::string_view text, std::int64_t data_bytes,
                                            std::string_view subject);

/// All that precedes the elements, which it aligns. Throws `argument_error` for text that is not
/// UTF-8, or a header that is too long.
std::string format_safetensors_header(const safetensors_header& header, std::string_view subject);

/// As a JSON string. Throws as that does.
std::string json_quoted(const std::string& text, std::string_view subject);

}  // namespace restride::detail::io
