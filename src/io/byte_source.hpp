#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace restride::detail::io {

/// Bytes that any thread can read at any offset. Failures throw `io_error`.
class byte_source {
 public:
  explicit byte_source(std::string subject) : subject_{std::move(subject)} {}
  byte_source(const byte_source&) = delete;
  byte_source& operator=(const byte_source&) = delete;
  virtual ~byte_source() = default;

  /// The operation and the path, with which every message about the bytes starts.
  [[nodiscard]] const std::string& subject() const noexcept { return subject_; }
  [[nodiscard]] virtual std::int64_t size() const noexcept = 0;
  virtual void read(std::int64_t offset, void* bytes, std::int64_t count) const = 0;
  /// Throws if what has been read so far may be of two versions of a file.
  virtual void require_unchanged() const {}

  /// `count` bytes, or fewer where the source ends.
  [[nodiscard]] std::string read_up_to(std::int64_t offset, std::int64_t count) const {
    std::string bytes(std::clamp<std::int64_t>(size() - offset, 0, count), '\0');
    if (!bytes.empty()) read(offset, bytes.data(), std::ssize(bytes));
    return bytes;
  }

 private:
  std::string subject_;
};

inline constexpr const char* raw_file_advice = "a raw file needs `shape` and `dtype`";

/// Text from a file may be long, or hold codes that a terminal would obey.
inline std::string printable(std::string_view text) {
  constexpr std::size_t longest = 80;
  std::string shown{text.substr(0, longest)};
  std::replace(shown.begin(), shown.end(), '\t', ' ');
  std::replace_if(shown.begin(), shown.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return text.size() > longest ? shown + "..." : shown;
}

/// Whether `text` is `lower`, whatever the case of its ASCII letters.
inline bool equals_in_any_case(std::string_view text, std::string_view lower) {
  return std::equal(text.begin(), text.end(), lower.begin(), lower.end(),
                    [](char a, char b) { return (a >= 'A' && a <= 'Z' ? a - 'A' + 'a' : a) == b; });
}

inline bool has_npy_ending(std::string_view name) {
  return name.size() >= 4 && equals_in_any_case(name.substr(name.size() - 4), ".npy");
}

}  // namespace restride::detail::io
