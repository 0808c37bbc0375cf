#include "text_cursor.hpp"

#include <fmt/core.h>

#include <restride/error.hpp>

#include "text_lines.hpp"
#include "text_number.hpp"

namespace restride::detail::io {

void table_cursor::each_raw_line(const std::function<bool()>& visit) {
  for (line_reader lines{file_}; lines.next();) {
    if (lines.number() <= options_.skip_rows.value_or(0)) continue;
    line_ = lines.line();
    line_number_ = lines.number();
    if (!visit()) return;
  }
}

void table_cursor::each_line(const std::function<bool()>& visit) {
  each_raw_line([&] { return trim_blanks(line_).empty() || is_on_comment() || visit(); });
}

void table_cursor::each_row(const std::function<bool()>& visit) {
  each_line([&] { return line_number_ < format_.first_line || !split_row() || visit(); });
}

bool table_cursor::is_on_comment() const {
  const bool is_known = format_.delimiter != table_format::unknown;
  return is_comment(
      line_, is_known ? std::string_view{&format_.delimiter, 1} : delimiter_poll::candidates);
}

// A spreadsheet saves an empty row as delimiters alone. An empty cell in quotes is a value.
bool table_cursor::split_row() {
  split_cells(line_, format_.delimiter, cells_);
  for (const std::string& word : options_.missing) std::ranges::replace(cells_, word, "NA");
  return filled_width(cells_) != 0 || line_.find('"') != std::string_view::npos;
}

void table_cursor::check_chosen_columns() const {
  for (const auto column : options_.columns) {
    if (column < std::ssize(cells_)) continue;
    refuse(
        fmt::format("it has {} columns, so no column {}, counting from 0", cells_.size(), column));
  }
}

void table_cursor::refuse(std::string_view cause, const std::string& advice) const {
  const std::string placed = fmt::format("{}, line {}: {}", file_.subject(), line_number_, cause);
  throw advice.empty() ? io_error{placed} : io_error{placed, advice};
}

void table_cursor::refuse_cell(std::size_t column, dtype type) const {
  const std::string_view cell = cells_[column];
  const auto named = fmt::format("'{}' in column {} (counting from 0)", printable(cell), column);
  if (is_missing(cell) || is_number(cell, format_.decimal)) {
    refuse(fmt::format("{} is not a value of {}", named, type.name()));
  }
  if (is_any_number(cell)) {
    refuse(fmt::format("{} is not a number with the decimal mark '{}'", named, format_.decimal));
  }
  if (is_complex(cell)) refuse(named + " is complex, and only real numbers are read from text");
  refuse(named + " is not a number",
         "correct it, name it with `missing`, or choose what to read with `columns`");
}

}  // namespace restride::detail::io
