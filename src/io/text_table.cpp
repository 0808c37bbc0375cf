// The last pass over a table, which converts its numbers and accounts for everything else.

#include "text_table.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "platform/float_mode.hpp"
#include "text_format.hpp"
#include "text_lines.hpp"
#include "text_number.hpp"

namespace restride::detail::io {
namespace {

using row_sink = std::function<void(std::string_view)>;

/// Lines of one kind that are left out.
struct omitted_lines {
  std::int64_t count = 0;
  std::int64_t first = 0;
  std::string example{};

  void add(std::int64_t number, std::string_view line) {
    if (count++ != 0) return;
    first = number;
    example = printable(line);
  }
};

class table_reader : table_cursor {
 public:
  using table_cursor::table_cursor;

  /// float64, unless the options keep the table's integers.
  dtype exact_type() {
    auto largest = integer_size::small;
    bool keeps_all = options_.keep_integers && !options_.keep_empty_rows;
    each_cell([&](std::size_t column) {
      largest = std::max(largest, integer_size_of(cells_[column], format_.decimal));
      keeps_all = keeps_all && is_written_as_integer(cells_[column], format_.decimal);
    });
    if (largest == integer_size::small) return keeps_all ? dtype::int64 : dtype::float64;
    for (const dtype type : {dtype::int64, dtype::uint64}) {
      bool fits = true;
      each_cell([&](std::size_t column) {
        std::string unused;
        fits = fits && append_number(cells_[column], format_.decimal, type, unused);
      });
      if (!fits) continue;
      if (!keeps_all)
        note(fmt::format("read as {}, since its integers are too large for float64", type.name()));
      return type;
    }
    each_cell([&](std::size_t column) {
      if (integer_size_of(cells_[column], format_.decimal) != integer_size::rounded) return;
      refuse(fmt::format("float64 would round '{}', and no integer type holds the whole table",
                         printable(cells_[column])),
             "`dtype` float64 rounds it, and `columns` reads integers on their own");
    });
    return dtype::float64;
  }

  table_summary convert(dtype type, const row_sink& take) {
    // A blank line is a row only if another row follows it.
    std::int64_t blank_lines = 0;
    each_raw_line([&] {
      const bool is_blank = trim_blanks(line_).empty() && !is_row_of_tabs();
      if (is_on_comment()) {
        comments_.add(line_number_, line_);
      } else if (line_number_ <= format_.header_line) {
        if (!is_blank) titles_.add(line_number_, line_);
      } else if (is_blank) {
        if (rows_ != 0 || (format_.header_line != 0 && format_.end == 1)) ++blank_lines;
      } else {
        for (; blank_lines > 0; --blank_lines)
          add_empty_row(line_number_ - blank_lines, type, take);
        split_row() ? add_row(type, take) : add_empty_row(line_number_, type, take);
      }
      return true;
    });
    const std::size_t choices = notes_.size();
    note_omissions();
    const std::set chosen(options_.columns.begin(), options_.columns.end());
    const bool leaves_out = notes_.size() > choices || options_.skip_rows.value_or(0) > 0 ||
                            (!chosen.empty() && chosen.size() < widest_);
    return {type, width() == 1 ? dims{rows_} : dims{rows_, width()}, std::move(notes_), leaves_out};
  }

 private:
  [[nodiscard]] std::size_t width() const {
    return options_.columns.empty() ? format_.end - first_column() : options_.columns.size();
  }

  [[nodiscard]] bool is_row_of_tabs() const {
    return format_.delimiter == '\t' && line_.find('\t') != std::string_view::npos;
  }

  template <class Visit>
  void each_cell(const Visit& visit) {
    each_row([&] {
      each_column(visit);
      return true;
    });
  }

  void add_row(dtype type, const row_sink& take) {
    check_width();
    narrowest_ = std::min(narrowest_, cells_.size());
    bytes_.clear();
    widest_ = std::max(widest_, filled_width(cells_));
    each_column([&](std::size_t column) {
      if (!append_number(cells_[column], format_.decimal, type, bytes_)) refuse_cell(column, type);
      if (options_.refuse_missing && is_no_number(cells_[column], format_.decimal))
        refuse_missing(fmt::format("column {} (counting from 0) has no number", column));
    });
    take(bytes_);
    ++rows_;
  }

  void add_empty_row(std::int64_t line, dtype type, const row_sink& take) {
    if (!options_.keep_empty_rows) return empty_rows_.add(line, "");
    if (options_.refuse_missing || !type.is_float()) {
      line_number_ = line;
      refuse_missing("the row is empty");
    }
    bytes_.clear();
    for (std::size_t i = 0; i < width(); ++i)
      static_cast<void>(append_number("", format_.decimal, type, bytes_));
    take(bytes_);
    ++rows_;
  }

  [[noreturn]] void refuse_missing(const std::string& cause) const {
    refuse(cause + ", and integers have no NaN", "fill it in, or keep a floating type");
  }

  void check_width() const {
    check_chosen_columns();
    const bool has_margin = !options_.columns.empty() || empty_at_start(cells_) >= format_.begin;
    if (cells_.size() >= format_.end && filled_width(cells_) <= format_.end && has_margin) return;
    refuse(
        fmt::format("'{}' does not fit the {} columns of line {}, where the numbers seem to start",
                    printable(line_), format_.end - format_.begin, format_.first_line),
        "if they start later, say so with `skip_rows`");
  }

  void note(std::string_view text, std::string advice = {}) {
    notes_.push_back({fmt::format("{}: {}", file_.subject(), text), std::move(advice)});
  }

  void note_lines(const omitted_lines& lines, std::string_view kind, std::string advice = {}) {
    if (lines.count == 0) return;
    const bool is_one = lines.count == 1;
    note(fmt::format("left out {} {}{}, {} line {}{}", lines.count, kind, is_one ? "" : "s",
                     is_one ? "at" : "from", lines.first,
                     lines.example.empty() ? "" : ": '" + lines.example + "'"),
         std::move(advice));
  }

  void note_omissions() {
    note_lines(titles_, "header line");
    note_lines(comments_, "comment");
    note_lines(empty_rows_, "empty row", "`keep_empty_rows` reads such rows as NaN");
    if (format_.has_row_numbers) {
      note("left out column 0, which holds row numbers",
           fmt::format("`skip_rows` {} keeps it", format_.header_line));
    }
    if (format_.begin != 0 && options_.columns.empty()) {
      note(fmt::format("left out the empty columns before column {}", format_.begin));
    }
    if (narrowest_ > format_.end && options_.columns.empty()) {
      note(fmt::format("left out the empty columns from column {} on", format_.end));
    }
  }

  std::int64_t rows_ = 0;
  std::size_t narrowest_ = SIZE_MAX;  ///< Of the rows, in cells.
  std::size_t widest_ = 0;            ///< Without the empty cells at their ends.
  std::string bytes_;
  omitted_lines titles_;
  omitted_lines comments_;
  omitted_lines empty_rows_;
  std::vector<reading_note> notes_;
};

void check_request(const std::string& subject, const text_options& options, dtype type) {
  if (type.is_complex() || type.is_opaque()) {
    throw type_error{fmt::format("{} is not a .npy file, and text is read as real numbers, not {}",
                                 subject, type.name())};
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

table_summary read_text_table(const byte_source& file, const text_options& options,
                              std::optional<dtype> type, const row_sink& take) {
  const default_float_mode mode;
  check_request(file.subject(), options, type.value_or(dtype::float64));
  table_reader reader{file, options, find_table_format(file, options)};
  if (!type)
    type = options.exact_integers || options.keep_integers ? reader.exact_type() : dtype::float64;
  return reader.convert(*type, take);
}

}  // namespace restride::detail::io
