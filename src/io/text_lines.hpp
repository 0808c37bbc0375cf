#pragma once

#include <iconv.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "byte_source.hpp"

namespace restride::detail::io {

inline constexpr std::size_t longest_line = 4 << 20;

/// The lines of UTF-8, UTF-16, UTF-32 or 8-bit text, whichever way they end.
class line_reader {
 public:
  explicit line_reader(const byte_source& file);

  /// Moves to the next line, unless there is none. Throws `io_error` for a file that is not text.
  [[nodiscard]] bool next();
  [[nodiscard]] std::string_view line() const noexcept { return line_; }
  /// Counted from 1, as editors do.
  [[nodiscard]] std::int64_t number() const noexcept { return number_; }

 private:
  /// Turns the piece into UTF-8, and gives the number of its bytes that were used.
  std::size_t decode_piece();
  bool refill();

  const byte_source& file_;
  std::unique_ptr<void, int (*)(iconv_t)> decoder_{nullptr, ::iconv_close};
  std::int64_t offset_ = 0;
  std::string piece_;
  std::size_t used_ = 0;
  bool after_return_ = false;
  std::string line_;
  std::int64_t number_ = 0;
};

/// Without the spaces, tabs and no-break spaces around it.
std::string_view trim_blanks(std::string_view text);

/// Replaces `cells` with those of a line, without their blanks and quotes. A delimiter of ' '
/// stands for any run of blanks.
void split_cells(std::string_view line, char delimiter, std::vector<std::string_view>& cells);

}  // namespace restride::detail::io
