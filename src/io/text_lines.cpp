#include "text_lines.hpp"

#include <array>
#include <utility>

#include <fmt/core.h>

#include <restride/error.hpp>

namespace restride::detail::io {
namespace {

constexpr std::int64_t text_piece_bytes = 64 << 10;
constexpr char dos_end_of_file = '\x1a';

using namespace std::string_view_literals;
using named_mark = std::pair<std::string_view, const char*>;

/// The longer marks come first, since one starts with a shorter one.
constexpr std::array<named_mark, 4> byte_order_marks{{{"\xff\xfe\0\0"sv, "UTF-32LE"},
                                                      {"\0\0\xfe\xff"sv, "UTF-32BE"},
                                                      {"\xff\xfe", "UTF-16LE"},
                                                      {"\xfe\xff", "UTF-16BE"}}};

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
  const std::string start = file.read_up_to(0, 4);
  if (start.starts_with("\xef\xbb\xbf")) offset_ = 3;
  for (const auto& [bytes, name] : byte_order_marks) {
    if (!start.starts_with(bytes)) continue;
    iconv_t decoder = ::iconv_open("UTF-8", name);
    if (reinterpret_cast<std::intptr_t>(decoder) == -1) {
      throw io_error{
          fmt::format("{} is in {}, which iconv cannot read here", file.subject(), name)};
    }
    decoder_.reset(decoder);
    offset_ = std::ssize(bytes);
    break;
  }
}

std::size_t line_reader::decode_piece() {
  std::string text(2 * piece_.size(), '\0');
  char* from = piece_.data();
  char* to = text.data();
  std::size_t unread = piece_.size();
  std::size_t room = text.size();
  // It stops before what it cannot decode, which then starts the next piece.
  ::iconv(decoder_.get(), &from, &unread, &to, &room);
  const std::size_t used = piece_.size() - unread;
  piece_ = text.substr(0, text.size() - room);
  return used;
}

bool line_reader::refill() {
  piece_ = file_.read_up_to(offset_, text_piece_bytes);
  const std::size_t taken = decoder_ ? decode_piece() : piece_.size();
  offset_ += static_cast<std::int64_t>(taken);
  used_ = 0;
  if ((taken == 0 && offset_ < file_.size()) || piece_.find('\0') != std::string::npos) {
    throw io_error{file_.subject() + " is not a .npy file, a .npz archive or text",
                   raw_file_advice};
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
