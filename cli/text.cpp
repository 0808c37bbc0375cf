#include "cli/text.hpp"

#include <charconv>
#include <limits>
#include <optional>

#include <fmt/core.h>

#include <restride/error.hpp>

namespace restride::cli {
namespace {

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r";
  const auto first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

/// Gives nothing for a number that is well formed but out of the type's range.
template <class Number>
std::optional<Number> parse_if_in_range(std::string_view text) {
  const bool has_plus = text.starts_with('+') && !text.starts_with("+-");
  const char* const end = text.data() + text.size();
  Number value{};
  const auto [stop, problem] = std::from_chars(text.data() + (has_plus ? 1 : 0), end, value);
  if (stop != end || problem == std::errc::invalid_argument) {
    throw argument_error{
        fmt::format("'{}' is not {}", text,
                    std::numeric_limits<Number>::is_integer ? "an integer" : "a number")};
  }
  return problem == std::errc{} ? std::optional{value} : std::nullopt;
}

template <class Number>
Number parse_number(std::string_view text) {
  if (const auto value = parse_if_in_range<Number>(text)) return *value;
  throw argument_error{fmt::format("{} does not fit {} bits", text, 8 * sizeof(Number))};
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (;;) {
    const auto length = text.find(separator);
    pieces.push_back(trim(text.substr(0, length)));
    if (length == std::string_view::npos) return pieces;
    text.remove_prefix(length + 1);
  }
}

std::vector<std::string_view> split_list(std::string_view text) {
  auto items = split(text, ',');
  if (items.size() > 1 && items.back().empty()) items.pop_back();
  return items;
}

std::int64_t parse_integer(std::string_view text) {
  return parse_number<std::int64_t>(text);
}

std::int64_t parse_clamped_integer(std::string_view text) {
  using limits = std::numeric_limits<std::int64_t>;
  return parse_if_in_range<std::int64_t>(text).value_or(text.starts_with('-') ? limits::min()
                                                                              : limits::max());
}

int parse_axis(std::string_view text) {
  return parse_number<int>(text);
}

dims parse_integers(std::string_view text) {
  dims values;
  for (const auto item : split_list(text)) values.push_back(parse_integer(item));
  return values;
}

std::vector<double> parse_reals(std::string_view text) {
  std::vector<double> values;
  for (const auto item : split_list(text)) values.push_back(parse_number<double>(item));
  return values;
}

}  // namespace restride::cli
