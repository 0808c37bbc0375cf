#include "cli/messages.hpp"

#include <ostream>

#include <fmt/core.h>

namespace restride::cli {
namespace {

/// "`skip_rows` 2" becomes "--skip-rows 2".
std::string spell_flags(std::string_view advice) {
  std::string spelled;
  bool is_in_name = false;
  for (const char c : advice) {
    if (c != '`') {
      spelled += is_in_name && c == '_' ? '-' : c;
      continue;
    }
    is_in_name = !is_in_name;
    if (is_in_name) spelled += "--";
  }
  return spelled;
}

/// The length of the control code that starts `text`, or 0. UTF-8 has some of two bytes.
std::size_t control_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first == 0xc2 && text.size() > 1) return (text[1] & 0xe0) == 0x80 ? 2 : 0;
  return (first < ' ' && first != '\n' && first != '\t') || first == 0x7f ? 1 : 0;
}

}  // namespace

std::string with_flags(const error& problem) {
  const std::string_view message = problem.what();
  return std::string{message.substr(0, message.size() - problem.advice().size())} +
         spell_flags(problem.advice());
}

std::string with_flags(const reading_note& note) {
  return note.advice.empty() ? note.text : note.text + " (" + spell_flags(note.advice) + ")";
}

std::streamsize plain_text_buffer::xsputn(const char* text, std::streamsize count) {
  std::string plain;
  for (std::string_view rest{text, text + count}; !rest.empty();) {
    const std::size_t length = control_length(rest);
    if (length == 0) {
      plain += rest[0];
    } else {
      plain += fmt::format("\\x{:02x}", static_cast<unsigned char>(rest[length - 1]));
    }
    rest.remove_prefix(length == 0 ? 1 : length);
  }
  return out_ << plain ? count : 0;
}

plain_text_buffer::int_type plain_text_buffer::overflow(int_type next) {
  const auto letter = traits_type::to_char_type(next);
  return next == traits_type::eof() || xsputn(&letter, 1) == 1 ? 0 : traits_type::eof();
}

int plain_text_buffer::sync() {
  return out_.flush() ? 0 : -1;
}

}  // namespace restride::cli
