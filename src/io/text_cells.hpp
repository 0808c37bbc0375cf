#pragma once

// What a cell or a line of a table looks like, before its decimal mark is known.

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace restride::detail::io {

using cell_list = std::vector<std::string_view>;

bool is_any_number(std::string_view cell);
/// A number, or a missing one.
bool is_value(std::string_view cell);
bool starts_as_number(std::string_view cell);
bool is_fraction(std::string_view cell);
/// Such as "(1+2j)" or "3-4i".
bool is_complex(std::string_view cell);
/// Such as "-" or "?", which stand for missing values, and under a header for missing units.
bool is_placeholder(std::string_view cell);

/// Markdown's fences count too. Data may start with '#', and is not to be dropped: a spreadsheet's
/// error, or a label such as "#1" that one of `delimiters` parts from numbers.
bool is_comment(std::string_view line, std::string_view delimiters);

/// The count of cells, without the empty ones at the end.
std::size_t filled_width(const cell_list& cells);
std::size_t empty_at_start(const cell_list& cells);

/// Finds the first of `candidates` that parts numbers in most of the lines that have any, since a
/// comma may also be within a number.
class delimiter_poll {
 public:
  static constexpr std::string_view candidates = "\t;|, ";

  explicit delimiter_poll(std::optional<char> decimal) : decimal_{decimal} {}

  void add(std::string_view line);
  [[nodiscard]] char winner() const;

 private:
  std::optional<char> decimal_;
  std::array<int, candidates.size()> votes_{};
  int lone_numbers_by_tabs_ = 0;  ///< Lines of one number, with a tab before or after it.
  bool has_words_between_tabs_ = false;
  cell_list cells_;
};

}  // namespace restride::detail::io
