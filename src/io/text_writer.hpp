#pragma once

#include <cstdint>
#include <string>

#include <restride/any_view.hpp>

#include "file.hpp"

namespace restride::detail::io {

/// Writes a row to a line, with the fewest digits that read back as the same numbers.
class text_writer {
 public:
  /// Throws `argument_error` if text cannot hold such an array.
  text_writer(const layout& whole, char delimiter);

  /// Adds the next elements, which are dense and in host memory.
  void append(output_file& file, const any_const_view& elements);

 private:
  template <class Number>
  void append_as(const any_const_view& elements);

  std::int64_t columns_;
  char delimiter_;
  std::int64_t column_ = 0;
  std::size_t line_bytes_ = 0;
  std::int64_t file_bytes_ = 0;
  std::string text_;
};

}  // namespace restride::detail::io
