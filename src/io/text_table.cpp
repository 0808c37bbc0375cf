// The text is read in passes, each of which settles one thing: the delimiter, where the numbers
// start and how wide they are, and the decimal mark. The last pass converts.

#include "text_table.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "text_cells.hpp"
#include "text_lines.hpp"
#include "text_number.hpp"

namespace restride::detail::io {
namespace {

/// The lines that decide the delimiter and the width. Any later line that differs is refused.
constexpr int sample_lines = 1000;

class table_reader {
 public:
  table_reader(const byte_source& file, const text_options& options)
      : file_{file}, options_{options}, skipped_lines_{options.skip_rows.value_or(0)} {
    delimiter_ = options.delimiter ? *options.delimiter : find_delimiter();
    find_numbers();
    check_titles();
    if (!options.delimiter && !delimiter_is_stated_) check_lone_commas();
    decimal_ = options.decimal ? *options.decimal : find_decimal();
  }

  dims convert(dtype type, const std::function<void(std::string_view)>& take) {
    std::int64_t rows = 0;
    std::string bytes;
    each_row([&] {
      check_width();
      bytes.clear();
      each_column([&](std::size_t column) {
        if (!append_number(cells_[column], decimal_, type, bytes)) refuse_cell(column, type);
      });
      take(bytes);
      ++rows;
      return true;
    });
    const std::size_t columns = options_.columns.empty() ? end_ - begin_ : options_.columns.size();
    return columns == 1 ? dims{rows} : dims{rows, columns};
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    throw io_error{fmt::format("{}, line {}: {}", file_.subject(), line_number_, cause)};
  }

  /// Visits the lines that are neither skipped, blank nor comments, while `visit` returns true.
  void each_line(const std::function<bool()>& visit) {
    const std::string_view delimiters =
        delimiter_ == unknown ? delimiter_poll::candidates : std::string_view{&delimiter_, 1};
    for (line_reader lines{file_}; lines.next();) {
      if (lines.number() <= skipped_lines_) continue;
      line_ = lines.line();
      line_number_ = lines.number();
      if (!trim_blanks(line_).empty() && !is_comment(line_, delimiters) && !visit()) return;
    }
  }

  /// A spreadsheet saves an empty row as delimiters alone. An empty cell in quotes is a value.
  void each_row(const std::function<bool()>& visit) {
    each_line([&] {
      if (line_number_ < first_numbers_) return true;
      split_cells(line_, delimiter_, cells_);
      return (filled_width(cells_) == 0 && line_.find('"') == std::string_view::npos) || visit();
    });
  }

  /// Visits those of the chosen columns that this row has.
  template <class Visit>
  void each_column(const Visit& visit) const {
    if (options_.columns.empty()) {
      for (std::size_t column = begin_; column < std::min(end_, cells_.size()); ++column) {
        visit(column);
      }
    }
    for (const auto column : options_.columns) {
      if (column < std::ssize(cells_)) visit(column);
    }
  }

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
        return true;
      }
      if (rows == 0) {
        first = line_number_;
        const bool header_fits = header_width_ > 0 && header_width_ <= cells_.size();
        begin_ = header_fits ? header_begin : cells_.size();
        end_ = header_fits ? header_width_ : 0;
        first_width_ = cells_.size();
      }
      begin_ = std::min(begin_, empty_at_start(cells_));
      end_ = std::max(end_, std::min(filled_width(cells_), first_width_));
      return ++rows < sample_lines;
    });
    if (rows == 0 || end_ <= begin_) refuse_for_lack_of_numbers();
    first_numbers_ = first;
    if (doubtful == 0) return;
    line_number_ = doubtful;
    refuse(
        fmt::format("it is empty in the chosen columns, so either a title or a row of missing "
                    "values. Say where the numbers start (on the command line, --skip-rows {} "
                    "keeps it, and --skip-rows {} leaves it out)",
                    doubtful - 1, first - 1));
  }

  [[noreturn]] void refuse_for_lack_of_numbers() {
    each_row([&] {
      if (std::ranges::none_of(cells_, is_any_number)) return true;
      check_chosen_columns();
      end_ = cells_.size();
      each_column([&](std::size_t column) {
        if (!is_value(cells_[column])) refuse_cell(column, dtype::float64);
      });
      return true;
    });
    throw io_error{file_.subject() +
                   " is not a .npy file or a .npz archive, and has no rows of numbers as text. A "
                   "raw file needs its shape and type (on the command line, --shape and --dtype)"};
  }

  /// Whether a row before the numbers resembles them.
  [[nodiscard]] bool looks_like_data() const {
    std::size_t columns = 0;
    std::size_t numbers = 0;
    std::size_t near_numbers = 0;
    each_column([&](std::size_t column) {
      ++columns;
      numbers += is_any_number(cells_[column]) ? 1 : 0;
      near_numbers += starts_as_number(cells_[column]) || cells_[column].starts_with('#') ? 1 : 0;
    });
    const bool is_as_wide = cells_.size() == first_width_ || filled_width(cells_) == end_;
    if (delimiter_ == ' ' && !is_as_wide) {
      // Prose often has numbers in it, so only its last line is in doubt.
      return line_number_ + 1 == first_numbers_ &&
             (is_any_number(cells_[0]) || (end_ == 1 && std::ranges::any_of(cells_, is_fraction)));
    }
    return (numbers > 0 && (filled_width(cells_) == end_ || is_any_number(cells_[0]))) ||
           (is_as_wide && columns > 0 && near_numbers == columns);
  }

  /// A row of numbers with a slip in it must not be dropped as if it were a header.
  void check_titles() {
    each_line([&] {
      if (line_number_ >= first_numbers_) return false;
      split_cells(line_, delimiter_, cells_);
      if (!looks_like_data()) return true;
      const auto culprit = std::ranges::find_if_not(cells_, is_value);
      refuse(fmt::format(
          "'{}' is not a number, so '{}' is either a mistake or a header. Correct it, or say that "
          "the numbers start at line {} (on the command line, --skip-rows {})",
          printable(culprit == cells_.end() ? "" : *culprit), printable(line_), first_numbers_,
          first_numbers_ - 1));
    });
  }

  /// "1,5" is one number or two. Only a header, or a row that cannot be one number, tells which.
  void check_lone_commas() {
    if (delimiter_ != ',' || (header_width_ > 1 && header_width_ == end_)) return;
    std::string example;
    bool has_two_readings = true;
    each_row([&] {
      const std::string_view whole = trim_blanks(line_);
      if (example.empty() && cells_.size() > 1) example = whole;
      has_two_readings = is_any_number(whole);
      return has_two_readings;
    });
    if (!has_two_readings || example.empty()) return;
    throw io_error{fmt::format(
        "{} is ambiguous: each row, such as '{}', may be several columns or one number with a "
        "comma in it. Say which (on the command line, --delimiter , for columns, or --decimal , "
        "for a decimal comma, or --delimiter space --decimal . for thousands)",
        file_.subject(), printable(example))};
  }

  /// The first number that has only one reading decides. "1,234" and "1.234" have two.
  char find_decimal() {
    char decimal = 0;
    std::string doubt;
    const char usual = delimiter_ == ';' ? ',' : '.';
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
    throw io_error{doubt +
                   " is ambiguous: its mark may be decimal or group thousands. Name the decimal "
                   "mark (on the command line, --decimal . or --decimal ,)"};
  }

  void check_chosen_columns() const {
    for (const auto column : options_.columns) {
      if (column < std::ssize(cells_)) continue;
      refuse(fmt::format("it has {} columns, so no column {}, counting from 0", cells_.size(),
                         column));
    }
  }

  void check_width() const {
    check_chosen_columns();
    const bool has_margin = !options_.columns.empty() || empty_at_start(cells_) >= begin_;
    if (cells_.size() >= end_ && filled_width(cells_) <= end_ && has_margin) return;
    refuse(fmt::format(
        "'{}' does not fit the {} columns of line {}, where the numbers seem to start. If they "
        "start later, say so (on the command line, --skip-rows)",
        printable(line_), end_ - begin_, first_numbers_));
  }

  [[noreturn]] void refuse_cell(std::size_t column, dtype type) const {
    const std::string_view cell = cells_[column];
    const auto named = fmt::format("'{}' in column {} (counting from 0)", printable(cell), column);
    if (is_missing(cell) || is_number(cell, decimal_)) {
      refuse(fmt::format("{} is not a value of {}", named, type.name()));
    }
    if (is_any_number(cell)) {
      refuse(fmt::format("{} is not a number with the decimal mark '{}'", named, decimal_));
    }
    refuse(named +
           " is not a number. Correct it, or choose the columns to read (on the command line, "
           "--columns)");
  }

  const byte_source& file_;
  const text_options& options_;
  std::int64_t skipped_lines_;

  static constexpr char unknown = 0;
  char delimiter_ = unknown;
  bool delimiter_is_stated_ = false;  ///< By Excel's line "sep=;".
  char decimal_ = '.';
  std::int64_t first_numbers_ = 0;  ///< The line of the first row of numbers.
  std::size_t first_width_ = 0;     ///< Its cells, the empty ones too.
  std::size_t header_width_ = 0;    ///< Of the last row before it.
  std::size_t begin_ = 0;           ///< The columns between the margins.
  std::size_t end_ = 0;

  // The line being visited.
  std::string_view line_;
  std::int64_t line_number_ = 0;
  cell_list cells_;
};

void check_request(const std::string& subject, const text_options& options, dtype type) {
  if (!type.is_integer() && type != dtype::float32 && type != dtype::float64) {
    throw type_error{fmt::format(
        "{} is not a .npy file, and text is read as integers, float32 or float64, not {}", subject,
        type.name())};
  }
  if (options.decimal && options.decimal != '.' && options.decimal != ',') {
    throw argument_error{
        fmt::format("{}: the decimal mark is '.' or ',', not '{}'", subject, *options.decimal)};
  }
  if (options.skip_rows.value_or(0) < 0 ||
      std::ranges::any_of(options.columns, [](auto column) { return column < 0; })) {
    throw argument_error{subject + ": the rows to skip and the columns cannot be negative"};
  }
}

}  // namespace

dims read_text_table(const byte_source& file, const text_options& options, dtype type,
                     const std::function<void(std::string_view)>& take) {
  check_request(file.subject(), options, type);
  return table_reader{file, options}.convert(type, take);
}

}  // namespace restride::detail::io
