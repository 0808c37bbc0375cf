#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <restride/array_file.hpp>

#include "byte_source.hpp"
#include "text_cells.hpp"

namespace restride::detail::io {

/// How a table is written, and where its numbers are.
struct table_format {
  static constexpr char unknown = 0;

  char delimiter = unknown;
  char decimal = '.';
  std::int64_t header_line = 0;  ///< The last of the titles and headers, or 0.
  std::int64_t first_line = 0;   ///< Of the first row of numbers.
  std::size_t begin = 0;         ///< The columns between the margins.
  std::size_t end = 0;
  bool has_row_numbers = false;  ///< In column 0, which is then not read.
};

/// Makes passes over a table, by as much of its format as is known.
class table_cursor {
 public:
  table_cursor(const byte_source& file, const text_options& options,
               const table_format& format = {})
      : file_{file}, options_{options}, format_{format} {}

 protected:
  /// Visits the lines that are not skipped, while `visit` returns true.
  void each_raw_line(const std::function<bool()>& visit);
  /// The same, without blank lines and comments.
  void each_line(const std::function<bool()>& visit);
  /// The same, from the first numbers on, without empty rows, and with the cells split.
  void each_row(const std::function<bool()>& visit);

  /// Visits those of the chosen columns that this row has.
  template <class Visit>
  void each_column(const Visit& visit) const {
    if (options_.columns.empty()) {
      const std::size_t end = std::min(format_.end, cells_.size());
      for (std::size_t column = first_column(); column < end; ++column) visit(column);
    }
    for (const auto column : options_.columns) {
      if (column < std::ssize(cells_)) visit(column);
    }
  }

  [[nodiscard]] std::size_t first_column() const {
    return format_.has_row_numbers ? 1 : format_.begin;
  }
  [[nodiscard]] bool is_on_comment() const;
  /// Splits the line into cells, and says whether any is filled. Words for missing values are NA.
  bool split_row();

  void check_chosen_columns() const;
  [[noreturn]] void refuse(std::string_view cause, const std::string& advice = {}) const;
  [[noreturn]] void refuse_cell(std::size_t column, dtype type) const;

  const byte_source& file_;
  const text_options& options_;
  table_format format_;

  // The line being visited.
  std::string_view line_;
  std::int64_t line_number_ = 0;
  cell_list cells_;
};

}  // namespace restride::detail::io
