#include "core/pattern.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <restride/error.hpp>

namespace restride::detail {
namespace {

using side = std::vector<pattern_axis>;

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

/// Any letter outside ASCII counts.
bool is_in_word(char letter) {
  const auto code = static_cast<unsigned char>(letter);
  return code >= 0x80 || is_digit(letter) || letter == '_' ||
         ((code | 0x20) >= 'a' && (code | 0x20) <= 'z');
}

[[noreturn]] void refuse(std::string_view pattern, std::size_t place, std::string_view problem) {
  throw argument_error{point_at(pattern, place, problem)};
}

std::string_view word_at(std::string_view pattern, std::size_t place) {
  const std::string_view rest = pattern.substr(place);
  if (rest.starts_with(ellipsis)) return ellipsis;
  const std::string_view word{rest.begin(), std::ranges::find_if_not(rest, is_in_word)};
  if (word.empty()) refuse(pattern, place, fmt::format("'{}' has no meaning here", rest[0]));
  if (word != "1" && std::ranges::all_of(word, is_digit))
    refuse(pattern, place, "the only number allowed is 1; name this axis, and give its length");
  if (word != "1" && (is_digit(word[0]) || word[0] == '_' || word.back() == '_'))
    refuse(pattern, place, "a name may not start with a digit, or start or end with '_'");
  return word;
}

side parse_side(std::string_view pattern, std::size_t place, std::size_t end) {
  side axes;
  bool is_open = false;
  while (place < end) {
    const char letter = pattern[place];
    if (letter == '(' || letter == ')') {
      if (is_open == (letter == '('))
        refuse(pattern, place, is_open ? "brackets cannot be nested" : "this closes no bracket");
      is_open = !is_open;
      if (is_open) axes.push_back({{}, place, true});
      ++place;
    } else if (letter == ' ') {
      ++place;
    } else {
      const std::string_view word = word_at(pattern, place);
      if (!is_open) axes.push_back({{}, place, false});
      if (word != "1") axes.back().names.push_back({word, place});
      place += word.size();
    }
  }
  if (is_open) refuse(pattern, axes.back().place, "this bracket is never closed");
  return axes;
}

const pattern_name* first_named(const side& axes, std::string_view text) {
  for (const pattern_axis& axis : axes) {
    const auto found = std::ranges::find(axis.names, text, &pattern_name::text);
    if (found != axis.names.end()) return &*found;
  }
  return nullptr;
}

void check_names(std::string_view pattern, const side& own, const side& other, const char* which) {
  for (const pattern_axis& axis : own) {
    for (const pattern_name& name : axis.names) {
      if (first_named(own, name.text) != &name)
        refuse(pattern, name.place, fmt::format("'{}' is repeated", name.text));
      if (first_named(other, name.text) == nullptr)
        refuse(pattern, name.place, fmt::format("'{}' is only on the {}", name.text, which));
    }
  }
}

}  // namespace

pattern_sides parse_pattern(std::string_view pattern) {
  constexpr std::size_t longest = 4096;
  if (pattern.size() > longest)
    throw argument_error{fmt::format("rearrange: a pattern has at most {} bytes", longest)};
  const std::size_t arrow = pattern.find("->");
  if (arrow == std::string_view::npos) refuse(pattern, pattern.size(), "the pattern has no '->'");
  pattern_sides sides{parse_side(pattern, 0, arrow),
                      parse_side(pattern, arrow + 2, pattern.size())};
  check_names(pattern, sides.right, sides.left, "right");
  check_names(pattern, sides.left, sides.right, "left");
  return sides;
}

std::string point_at(std::string_view pattern, std::size_t place, std::string_view problem) {
  const auto starts_letter = [](char next) { return (next & 0xc0) != 0x80; };
  const auto column = std::ranges::count_if(pattern.substr(0, place), starts_letter);
  return fmt::format("rearrange: {}\n  {}\n  {:>{}}", problem, pattern, '^', column + 1);
}

}  // namespace restride::detail
