#include "text_lines.hpp"

#include <fmt/core.h>

#include <restride/error.hpp>

namespace restride::detail::io {
namespace {

constexpr std::int64_t piece_bytes = 64 << 10;
constexpr std::size_t longest_line = 4 << 20;
constexpr char dos_end_of_file = '\x1a';

/// Surrogates are not paired, since they are never part of a number.
std::string utf8_from_utf16(std::string_view units, bool big_endian) {
  std::string text;
  const auto add = [&](unsigned byte) { text += static_cast<char>(byte); };
  for (std::size_t i = 0; i + 1 < units.size(); i += 2) {
    const unsigned first = static_cast<unsigned char>(units[i]);
    const unsigned second = static_cast<unsigned char>(units[i + 1]);
    const unsigned code = big_endian ? first << 8 | second : second << 8 | first;
    if (code < 0x80) {
      add(code);
      continue;
    }
    if (code >= 0x800) add(0xe0 | code >> 12);
    add(code >= 0x800 ? 0x80 | (code >> 6 & 0x3f) : 0xc0 | code >> 6);
    add(0x80 | (code & 0x3f));
  }
  return text;
}

bool is_blank(char c) {
  return c == ' ' || c == '\t';
}

/// Where the cell that opens with a quote at `begin` closes. A doubled quote stands for itself.
std::size_t closing_quote(std::string_view line, std::size_t begin) {
  std::size_t at = line.find('"', begin + 1);
  while (at != std::string_view::npos && line.substr(at + 1).starts_with('"')) {
    at = line.find('"', at + 2);
  }
  return std::min(at, line.size());
}

}  // namespace

line_reader::line_reader(const byte_source& file) : file_{file} {
  const std::string start = file.read_up_to(0, 3);
  if (start.starts_with("\x1f\x8b")) {
    throw io_error{file.subject() + " is compressed with gzip; unpack it first"};
  }
  if (start.starts_with("\xff\xfe")) encoding_ = encoding::utf16_little;
  if (start.starts_with("\xfe\xff")) encoding_ = encoding::utf16_big;
  if (encoding_ != encoding::bytes) offset_ = 2;
  if (start == "\xef\xbb\xbf") offset_ = 3;
}

bool line_reader::refill() {
  piece_ = file_.read_up_to(offset_, piece_bytes);
  offset_ += std::ssize(piece_);
  used_ = 0;
  const bool is_utf16 = encoding_ != encoding::bytes;
  const bool has_half_a_unit = is_utf16 && piece_.size() % 2 != 0;
  if (is_utf16) piece_ = utf8_from_utf16(piece_, encoding_ == encoding::utf16_big);
  if (has_half_a_unit || piece_.find('\0') != std::string::npos) {
    throw io_error{file_.subject() +
                   " is not a .npy file, a .npz archive or text. A raw file needs its shape and "
                   "type (on the command line, --shape and --dtype)"};
  }
  if (offset_ == file_.size() && piece_.ends_with(dos_end_of_file)) piece_.pop_back();
  return !piece_.empty();
}

bool line_reader::next() {
  line_.clear();
  ++number_;
  while (used_ < piece_.size() || refill()) {
    if (std::exchange(after_return_, false) && piece_[used_] == '\n') {
      ++used_;
      continue;
    }
    std::size_t end = used_;
    while (end < piece_.size() && piece_[end] != '\n' && piece_[end] != '\r') ++end;
    line_.append(piece_, used_, end - used_);
    if (line_.size() > longest_line) {
      throw io_error{fmt::format("{}, line {}, is longer than the limit of {} bytes",
                                 file_.subject(), number_, longest_line)};
    }
    used_ = end;
    if (end < piece_.size()) {
      after_return_ = piece_[used_++] == '\r';
      return true;
    }
  }
  return !line_.empty();
}

std::string_view trim_blanks(std::string_view text) {
  constexpr std::string_view no_break = "\xc2\xa0";
  while (!text.empty() && (is_blank(text.front()) || text.starts_with(no_break))) {
    text.remove_prefix(is_blank(text.front()) ? 1 : no_break.size());
  }
  while (!text.empty() && (is_blank(text.back()) || text.ends_with(no_break))) {
    text.remove_suffix(is_blank(text.back()) ? 1 : no_break.size());
  }
  return text;
}

void split_cells(std::string_view line, char delimiter, std::vector<std::string_view>& cells) {
  cells.clear();
  const bool by_blanks = delimiter == ' ';
  if (by_blanks) line = trim_blanks(line);
  const auto ends_cell = [&](char c) { return by_blanks ? is_blank(c) : c == delimiter; };
  for (std::size_t begin = 0; begin <= line.size();) {
    while (begin < line.size() && is_blank(line[begin]) &&
           (by_blanks || line[begin] != delimiter)) {
      ++begin;
    }
    std::size_t end = line.substr(begin).starts_with('"') ? closing_quote(line, begin) : begin;
    while (end < line.size() && !ends_cell(line[end])) ++end;
    std::string_view cell = trim_blanks(line.substr(begin, end - begin));
    if (cell.size() >= 2 && cell.front() == '"' && cell.back() == '"') {
      cell = trim_blanks(cell.substr(1, cell.size() - 2));
    }
    cells.push_back(cell);
    begin = end + 1;
  }
}

}  // namespace restride::detail::io
