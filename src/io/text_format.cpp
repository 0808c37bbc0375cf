// Each pass over the text settles one thing: the delimiter, where the numbers start and how wide
// they are, whether the rows are numbered, and the decimal mark.

#include "text_format.hpp"

#include <algorithm>
#include <charconv>
#include <span>
#include <string>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "text_lines.hpp"
#include "text_number.hpp"

namespace restride::detail::io {
namespace {

/// The lines that decide the delimiter and the width. Any later line that differs is refused.
constexpr int sample_lines = 1000;

/// Whether the cells count up by one, as the names that pandas or a spreadsheet gives to columns
/// do.
bool counts_up(std::span<const std::string_view> cells) {
  std::int64_t expected = 0;
  if (cells.empty()) return false;
  std::from_chars(cells[0].data(), cells[0].data() + cells[0].size(), expected);
  return expected >= 0 && expected < INT32_MAX &&
         std::ranges::all_of(cells, [&](auto cell) { return cell == std::to_string(expected++); });
}

class format_finder : table_cursor {
 public:
  using table_cursor::table_cursor;

  table_format find() {
    format_.delimiter = options_.delimiter ? *options_.delimiter : find_delimiter();
    find_numbers();
    if (!options_.skip_rows) find_row_numbers();
    check_titles();
    if (!options_.skip_rows) check_numbered_header();
    if (!options_.skip_rows && options_.columns.empty()) check_row_names();
    if (!options_.delimiter && !delimiter_is_stated_) check_lone_commas();
    format_.decimal = options_.decimal ? *options_.decimal : find_decimal();
    return format_;
  }

 private:
  char find_delimiter() {
    delimiter_poll poll{options_.decimal};
    int lines = 0;
    char stated = 0;
    each_line([&] {
      if (lines == 0 && line_.size() == 5 && line_.starts_with("sep=")) stated = line_.back();
      poll.add(line_);
      return ++lines < sample_lines;
    });
    delimiter_is_stated_ = stated != 0;
    return delimiter_is_stated_ ? stated : poll.winner();
  }

  [[nodiscard]] bool is_empty_in_chosen_columns() const {
    return !options_.columns.empty() && std::ranges::all_of(options_.columns, [&](auto column) {
      return column < std::ssize(cells_) && cells_[column].empty();
    });
  }

  [[nodiscard]] bool is_row_of_values() const {
    if (options_.columns.empty()) return std::ranges::all_of(cells_, is_value);
    const auto holds_value = [&](std::int64_t column) {
      return column < std::ssize(cells_) && is_value(cells_[column]);
    };
    // A title's row may be empty in all the chosen columns.
    return std::ranges::all_of(options_.columns, holds_value) &&
           (!is_empty_in_chosen_columns() || std::ranges::any_of(cells_, starts_as_number));
  }

  /// Finds the first row of numbers, and the columns that are not just a spreadsheet's margins.
  void find_numbers() {
    std::size_t header_begin = 0;
    std::int64_t first = 0;
    std::int64_t doubtful = 0;  // The first line since the header that is empty where it is read.
    int rows = 0;
    each_row([&] {
      if (rows == 0 && !options_.skip_rows && !is_row_of_values()) {
        if (!is_empty_in_chosen_columns()) {
          doubtful = 0;
        } else if (doubtful == 0) {
          doubtful = line_number_;
        }
        header_begin = empty_at_start(cells_);
        header_width_ = filled_width(cells_);
        if (header_begin == 0)
          widest_naming_header_ = std::max(widest_naming_header_, header_width_);
        header_ = line_;
        format_.header_line = line_number_;
        return true;
      }
      if (rows == 0) {
        first = line_number_;
        const bool header_fits = header_width_ > 0 && header_width_ <= cells_.size();
        format_.begin = header_fits ? header_begin : cells_.size();
        format_.end = header_fits ? header_width_ : 0;
        first_width_ = cells_.size();
      }
      format_.begin = std::min(format_.begin, empty_at_start(cells_));
      format_.end = std::max(format_.end, std::min(filled_width(cells_), first_width_));
      return ++rows < sample_lines;
    });
    if (rows == 0 || format_.end <= format_.begin) refuse_for_lack_of_numbers();
    format_.first_line = first;
    if (doubtful == 0) return;
    line_number_ = doubtful;
    refuse("it is empty in the chosen columns, so either a title or a row of missing values",
           fmt::format("`skip_rows` {} keeps it, and `skip_rows` {} leaves it out", doubtful - 1,
                       first - 1));
  }

  [[noreturn]] void refuse_for_lack_of_numbers() {
    each_row([&] {
      if (std::ranges::none_of(cells_, is_any_number) && std::ranges::none_of(cells_, is_complex))
        return true;
      check_chosen_columns();
      format_.end = cells_.size();
      each_column([&](std::size_t column) {
        if (!is_value(cells_[column])) refuse_cell(column, dtype::float64);
      });
      return true;
    });
    throw io_error{file_.subject() +
                       " is not a .npy file or a .npz archive, and has no rows of numbers as text",
                   raw_file_advice};
  }

  /// Between bars, dashes are Markdown's rule under a header.
  [[nodiscard]] bool has_placeholder() const {
    return std::ranges::any_of(cells_, [&](std::string_view cell) {
      return is_placeholder(cell) && (format_.delimiter != '|' || !cell.starts_with('-'));
    });
  }

  /// Whether a row before the numbers resembles them.
  [[nodiscard]] bool looks_like_data() const {
    std::size_t columns = 0;
    std::size_t numbers = 0;
    std::size_t near_numbers = 0;
    std::size_t placeholders = 0;
    each_column([&](std::size_t column) {
      ++columns;
      placeholders += is_placeholder(cells_[column]) || is_missing(cells_[column]) ? 1 : 0;
      numbers += is_any_number(cells_[column]) ? 1 : 0;
      near_numbers += starts_as_number(cells_[column]) || cells_[column].starts_with('#') ? 1 : 0;
    });
    const bool is_as_wide = cells_.size() == first_width_ || filled_width(cells_) == format_.end;
    if (format_.delimiter == ' ' && !is_as_wide) {
      // Prose often has numbers in it, so only its last line is in doubt.
      return line_number_ + 1 == format_.first_line &&
             (is_any_number(cells_[0]) ||
              (format_.end == 1 && std::ranges::any_of(cells_, is_fraction)));
    }
    return (numbers > 0 && (filled_width(cells_) == format_.end || is_any_number(cells_[0]))) ||
           (is_as_wide && near_numbers + placeholders == columns &&
            (near_numbers == columns ? columns > 0 : has_placeholder()));
  }

  /// A row of numbers with a slip in it must not be dropped as if it were a header.
  void check_titles() {
    each_line([&] {
      if (line_number_ >= format_.first_line || line_number_ == numbered_header_) return false;
      split_row();
      if (!looks_like_data()) return true;
      const auto culprit = std::ranges::find_if_not(cells_, is_value);
      refuse(fmt::format("'{}' is not a number, so '{}' is either a mistake or a header",
                         printable(culprit == cells_.end() ? "" : *culprit), printable(line_)),
             fmt::format("correct it, or start the numbers at line {} with `skip_rows` {}",
                         format_.first_line, format_.first_line - 1));
    });
  }

  /// pandas and R write a first column that has an empty header and counts the rows. The rest of
  /// that header may be numbers, and so may have been taken for the first row.
  void find_row_numbers() {
    if (widest_naming_header_ == format_.end) return;
    const std::int64_t first_line = format_.first_line;
    const std::int64_t header = header_width_ == format_.end ? format_.header_line : first_line;
    format_.first_line = header;
    const std::int64_t next = first_numbered_row();
    format_.first_line = next == 0 ? first_line : next;
    if (next == 0) return;
    numbered_header_ = format_.header_line = header;
    header_width_ = format_.end;
    format_.has_row_numbers = options_.columns.empty();
  }

  /// If the first row's first cell is empty and those below count up, the line of the second row.
  std::int64_t first_numbered_row() {
    std::int64_t rows = -1;
    std::int64_t start = 0;
    std::int64_t first = 0;
    bool is_numbered = false;
    each_row([&] {
      if (rows == 0) {
        first = line_number_;
        start = cells_[0] == "1" ? 1 : 0;
      }
      is_numbered = rows < 0 ? empty_at_start(cells_) == 1 && filled_width(cells_) == format_.end
                             : cells_[0] == std::to_string(start + rows);
      ++rows;
      return is_numbered;
    });
    return is_numbered && format_.end > 1 ? first : 0;
  }

  /// Without its row numbers, nothing but the later rows' fractions sets pandas' header apart.
  void check_numbered_header() {
    if (header_width_ == format_.end) return;
    std::string header;
    bool is_from_zero = false;
    bool is_in_doubt = false;
    int rows = 0;
    each_row([&] {
      if (rows++ == 0) {
        header = line_;
        is_from_zero = cells_[0] == "0";
        is_in_doubt = cells_[0].empty() && format_.begin == 0 && cells_.size() > 1 &&
                      cells_[1] == "0" && counts_up(std::span{cells_}.subspan(1));
        return counts_up(cells_) && (is_from_zero || cells_.size() > 1);
      }
      // Other counts are common as data too, so it takes more to doubt them.
      is_in_doubt = is_from_zero ? std::ranges::any_of(cells_, is_fraction)
                                 : std::ranges::all_of(cells_, is_fraction);
      return is_in_doubt != is_from_zero && rows < sample_lines;
    });
    if (!is_in_doubt) return;
    line_number_ = format_.first_line;
    refuse(fmt::format(
               "'{}' is ambiguous: it counts the columns, so it is a header or a row of numbers",
               printable(header)),
           fmt::format("`skip_rows` {} keeps it, and `skip_rows` {} leaves it out",
                       line_number_ - 1, line_number_));
  }

  /// R and pandas may write a header that has no cell above the rows' names. So may a title.
  void check_row_names() {
    if (header_width_ == 0 || header_width_ + 1 != format_.end || format_.begin != 0) return;
    std::int64_t next = 0;
    bool are_names = true;
    each_row([&] {
      if (line_number_ == format_.first_line && cells_[0] == "1") next = 1;
      const std::string_view row = trim_blanks(line_);
      const bool is_counted = cells_[0] == std::to_string(next++);
      are_names = is_counted || (row.starts_with('"') && !row.ends_with('"'));
      return are_names && next < sample_lines;
    });
    if (!are_names) return;
    line_number_ = format_.header_line;
    refuse(fmt::format("'{}' is one name short, so the first column may name the rows or be data",
                       printable(header_)),
           fmt::format("`columns` {}{} leaves it out, and `skip_rows` {} keeps it",
                       format_.end > 3    ? "1,2,...,"
                       : format_.end == 3 ? "1,"
                                          : "",
                       format_.end - 1, format_.header_line));
  }

  /// Whether rows may be as wide as commas make them, and also be one number each. A header whose
  /// names have commas between them settles that only if the rows agree with it.
  [[nodiscard]] bool are_commas_in_doubt() {
    if (format_.delimiter == ',') return header_width_ <= 1 || header_width_ != format_.end;
    split_cells(header_, ',', cells_);
    return format_.end == 1 && !options_.decimal && filled_width(cells_) > 1;
  }

  /// "1,5" is one number or two. Only a header, or a row that cannot be one number, tells which.
  void check_lone_commas() {
    if (!are_commas_in_doubt()) return;
    std::string example;
    bool has_two_readings = true;
    each_row([&] {
      const std::string_view whole = trim_blanks(line_);
      split_cells(whole, ',', cells_);
      if (example.empty() && cells_.size() > 1) example = whole;
      has_two_readings = is_any_number(whole);
      return has_two_readings;
    });
    if (!has_two_readings || example.empty()) return;
    throw io_error{fmt::format("{} is ambiguous: each row, such as '{}', may be several columns or "
                               "one number with a comma in it",
                               file_.subject(), printable(example)),
                   "say `delimiter` , for columns, `decimal` , for a decimal comma, or `delimiter` "
                   "space `decimal` . for thousands"};
  }

  /// The first number that has only one reading decides. "1,234" and "1.234" have two.
  char find_decimal() {
    char decimal = 0;
    std::string doubt;
    const char usual = format_.delimiter == ';' ? ',' : '.';
    each_row([&] {
      each_column([&](std::size_t column) {
        const std::string_view cell = cells_[column];
        if (decimal != 0 || cell.find_first_of(".,") == std::string_view::npos) return;
        const bool with_point = is_number(cell, '.');
        const bool with_comma = is_number(cell, ',');
        if (with_point != with_comma) decimal = with_point ? '.' : ',';
        if (with_point && with_comma && doubt.empty() && cell.find(usual) == cell.npos) {
          doubt = fmt::format("{}, line {}: '{}'", file_.subject(), line_number_, printable(cell));
        }
      });
      return decimal == 0;
    });
    if (decimal != 0) return decimal;
    if (doubt.empty()) return usual;
    throw io_error{doubt + " is ambiguous: its mark may be decimal or group thousands",
                   "name the decimal mark with `decimal` . or `decimal` ,"};
  }

  bool delimiter_is_stated_ = false;  ///< By Excel's line "sep=;".
  std::size_t first_width_ = 0;  ///< The cells of the first row of numbers, the empty ones too.
  std::int64_t numbered_header_ = 0;  ///< The line of a header that has row numbers under it.
  std::string header_;                ///< The last row before the numbers.
  std::size_t header_width_ = 0;
  std::size_t widest_naming_header_ = 0;  ///< Of those that have a name for the first column.
};

}  // namespace

table_format find_table_format(const byte_source& file, const text_options& options) {
  return format_finder{file, options}.find();
}

}  // namespace restride::detail::io
