#include "text_cells.hpp"

#include <algorithm>

#include "text_lines.hpp"
#include "text_number.hpp"

namespace restride::detail::io {
namespace {

/// Such as #DIV/0!, #NAME? and #N/A, which is #N/D, #N/B or #NV in other languages.
bool is_spreadsheet_error(std::string_view word) {
  const bool is_abbreviation = word.size() == 4 && word[2] == '/';
  return word.ends_with('!') || word.ends_with('?') || is_abbreviation || word == "#NV";
}

}  // namespace

bool is_any_number(std::string_view cell) {
  return is_number(cell, '.') || is_number(cell, ',');
}

bool is_value(std::string_view cell) {
  return is_missing(cell) || is_any_number(cell);
}

bool starts_as_number(std::string_view cell) {
  const auto first = cell.find_first_not_of("+-.,($");
  if (first == std::string_view::npos) return false;
  const std::string_view full_width = cell.substr(first, 3);
  return (cell[first] >= '0' && cell[first] <= '9') ||
         (full_width >= "\uff10" && full_width <= "\uff19");
}

bool is_fraction(std::string_view cell) {
  return cell.find_first_of(".,") != std::string_view::npos && is_any_number(cell);
}

bool is_complex(std::string_view cell) {
  if (cell.starts_with('(') && cell.ends_with(')')) cell = cell.substr(1, cell.size() - 2);
  if (!cell.ends_with('j') && !cell.ends_with('i')) return false;
  return starts_as_number(cell) && cell.find_first_not_of("0123456789.,+-eE ") == cell.size() - 1;
}

bool is_placeholder(std::string_view cell) {
  constexpr std::array marks{"-", "--", "\u2013", "\u2014", ".", "..", "?", "*"};
  constexpr std::array words{"nil", "none", "missing", "undefined", "nat", "n.a.", "n.d."};
  return std::ranges::find(marks, cell) != marks.end() ||
         std::ranges::any_of(words, [&](auto word) { return equals_in_any_case(cell, word); });
}

bool is_comment(std::string_view line, std::string_view delimiters) {
  line = trim_blanks(line);
  if (!line.starts_with('#')) return line.starts_with("```");
  if (is_spreadsheet_error(line.substr(0, line.find_first_of(",;|\t ")))) return false;
  if (line.starts_with("# ")) return true;
  if (is_any_number(line.substr(1))) return false;
  cell_list cells;
  return std::ranges::none_of(delimiters, [&](char delimiter) {
    split_cells(line, delimiter, cells);
    return delimiter != ' ' && std::ranges::any_of(cells, is_any_number);
  });
}

std::size_t filled_width(const cell_list& cells) {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

std::size_t empty_at_start(const cell_list& cells) {
  return std::ranges::find_if_not(cells, &std::string_view::empty) - cells.begin();
}

void delimiter_poll::add(std::string_view line) {
  const std::string_view trimmed = trim_blanks(line);
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const char candidate = candidates[i];
    if (candidate == decimal_) continue;
    split_cells(candidate == '\t' ? trimmed : line, candidate, cells_);
    const bool parts_numbers =
        candidate == ' ' ? std::ranges::all_of(cells_, is_any_number)
                         : cells_.size() > 1 && std::ranges::any_of(cells_, is_any_number);
    if (parts_numbers) ++votes_[i];
    if (candidate == '\t' && !parts_numbers && cells_.size() > 1) has_words_between_tabs_ = true;
  }
  const bool is_one_word = trimmed.find_first_of("\t ") == std::string_view::npos;
  if (is_one_word && line.find('\t') != std::string_view::npos && is_any_number(trimmed))
    ++lone_numbers_by_tabs_;
}

char delimiter_poll::winner() const {
  const int most = *std::ranges::max_element(votes_);
  for (std::size_t i = 0; candidates[i] != ' '; ++i) {
    if (2 * votes_[i] > most) return candidates[i];
  }
  // In a sparse table, the tabs at a line's ends say which column its number is in.
  const bool is_sparse =
      lone_numbers_by_tabs_ > 0 &&
      (has_words_between_tabs_ || 2 * (votes_[0] + lone_numbers_by_tabs_) > most);
  return is_sparse ? '\t' : ' ';
}

}  // namespace restride::detail::io
