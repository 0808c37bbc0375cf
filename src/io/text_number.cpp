#include "text_number.hpp"

#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>

#include <fmt/core.h>

#include "backend/cpu/scalar_cast.hpp"
#include "byte_source.hpp"

namespace restride::detail::io {
namespace {

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool skip(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

std::string_view take_digits(std::string_view& text) {
  std::size_t count = 0;
  while (count < text.size() && is_digit(text[count])) ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

/// The mark between thousands at the start of `text`, if any. A plain space may part two numbers.
std::string_view group_mark(std::string_view text, char decimal) {
  for (const std::string_view mark :
       {decimal == '.' ? "," : ".", "'", "\xa0", "\u00a0", "\u202f", "\u2019"}) {
    if (text.starts_with(mark)) return mark;
  }
  return {};
}

/// The cell as `from_chars` spells it, or something that it refuses.
std::string plain_spelling(std::string_view cell, char decimal) {
  std::string plain;
  if (skip(cell, "-") || skip(cell, "\u2212")) {
    plain += '-';
  } else if (skip(cell, "+") && cell.starts_with('-')) {
    return {};
  }
  const std::string_view leading = take_digits(cell);
  plain += leading;
  if (!cell.empty() && !leading.empty() && leading.size() <= 3 && leading.front() != '0') {
    const std::string_view mark = group_mark(cell, decimal);
    while (!mark.empty() && skip(cell, mark)) {
      const std::string_view group = take_digits(cell);
      if (group.size() != 3) return {};
      plain += group;
    }
  }
  for (const char c : cell) {
    if (c == '.' && decimal != '.') return {};
    // Fortran writes the exponent of a double with a D.
    plain += c == decimal ? '.' : c == 'D' || c == 'd' ? 'e' : c;
  }
  return plain;
}

template <class Number>
std::errc parse(std::string_view plain, Number& value) {
  const char* const first = plain.data();
  const auto [stop, problem] = std::from_chars(first, first + plain.size(), value);
  return stop == first + plain.size() ? problem : std::errc::invalid_argument;
}

template <class Float>
bool append_float(std::string_view cell, char decimal, std::string& bytes) {
  Float value = std::numeric_limits<Float>::quiet_NaN();
  const std::string plain = plain_spelling(cell, decimal);
  const std::errc problem = parse(plain, value);
  if (problem == std::errc::result_out_of_range) {
    // A number too small for the type rounds to zero. One too large is refused.
    long double wide = 0;
    if (parse(plain, wide) != std::errc{} || wide > 1 || wide < -1) return false;
    value = static_cast<Float>(wide);
  } else if (problem != std::errc{}) {
    if (!is_missing(cell)) return false;
    value = std::numeric_limits<Float>::quiet_NaN();
  }
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  return true;
}

/// A number whose value is whole, such as "3.00e+01", with no fraction or exponent: "30". Anything
/// else gives text that is not an integer.
std::string whole_digits(std::string_view plain) {
  constexpr int most_digits = std::numeric_limits<double>::max_exponent10 + 1;
  const bool is_negative = skip(plain, "-");
  std::string digits{take_digits(plain)};
  const std::string_view fraction = skip(plain, ".") ? take_digits(plain) : "";
  digits += fraction;
  int exponent = 0;
  if (skip(plain, "e") || skip(plain, "E")) {
    if (!plain.starts_with("+-")) skip(plain, "+");
    if (parse(plain, exponent) != std::errc{}) return {};
  } else if (!plain.empty()) {
    return {};
  }
  const std::size_t last = digits.find_last_not_of('0');
  if (last == std::string::npos) return digits.empty() ? "" : "0";
  const std::int64_t zeros = std::int64_t{exponent} - std::ssize(fraction) +
                             static_cast<std::int64_t>(digits.size() - last - 1);
  if (zeros < 0 || zeros > most_digits) return {};
  digits.resize(last + 1);
  digits.erase(0, digits.find_first_not_of('0'));
  return (is_negative ? "-" : "") + digits + std::string(zeros, '0');
}

template <class Narrow>
bool append_narrow_float(std::string_view cell, char decimal, std::string& bytes) {
  std::string wide;
  if (!append_float<double>(cell, decimal, wide)) return false;
  double value = 0;
  wide.copy(reinterpret_cast<char*>(&value), sizeof value);
  const auto narrow = cpu::cast<Narrow, rounding::nearest>(value);
  bytes.append(reinterpret_cast<const char*>(&narrow), sizeof narrow);
  // From 464 on, e4m3 would round to a number that it lacks.
  if (std::is_same_v<Narrow, float8_e4m3fn>) return !(std::abs(value) > 464);
  return std::fpclassify(value) == std::fpclassify(cpu::value_of(narrow)) ||
         std::isfinite(cpu::value_of(narrow));
}

template <class Wide>
bool append_integer(std::string_view cell, char decimal, dtype type, std::string& bytes) {
  const std::string plain = plain_spelling(cell, decimal);
  Wide value = 0;
  const std::int64_t unused_bits = 64 - (type == dtype::boolean ? 1 : 8 * type.size());
  if ((parse(plain, value) != std::errc{} && parse(whole_digits(plain), value) != std::errc{}) ||
      value < std::numeric_limits<Wide>::min() >> unused_bits ||
      value > std::numeric_limits<Wide>::max() >> unused_bits) {
    return false;
  }
  bytes.append(reinterpret_cast<const char*>(&value), type.size());
  return true;
}

}  // namespace

bool is_missing(std::string_view cell) {
  // In a header, "Na" is sodium.
  return cell.empty() || cell == "NA" || equals_in_any_case(cell, "n/a") ||
         equals_in_any_case(cell, "#n/a") || equals_in_any_case(cell, "null") || cell == "None" ||
         cell == "<NA>" || cell == "\\N";
}

bool is_number(std::string_view cell, char decimal) {
  double value = 0;
  return parse(plain_spelling(cell, decimal), value) != std::errc::invalid_argument;
}

bool is_no_number(std::string_view cell, char decimal) {
  double value = 0;
  return parse(plain_spelling(cell, decimal), value) == std::errc{} ? std::isnan(value)
                                                                    : is_missing(cell);
}

bool is_written_as_integer(std::string_view cell, char decimal) {
  const std::string plain = plain_spelling(cell, decimal);
  std::string_view rest = plain;
  skip(rest, "-");
  return !take_digits(rest).empty() && rest.empty();
}

integer_size integer_size_of(std::string_view cell, char decimal) {
  if (cell.size() <= std::numeric_limits<double>::digits10) return integer_size::small;
  const std::string plain = plain_spelling(cell, decimal);
  double value = 0;
  // With an exponent, it is a float as people write them.
  if (plain.find_first_of("eE") != std::string::npos || parse(plain, value) != std::errc{} ||
      std::abs(value) < 0x1p53) {
    return integer_size::small;
  }
  const std::string digits = whole_digits(plain);
  if (digits.empty()) return integer_size::small;
  return digits == fmt::format("{:.0f}", value) ? integer_size::large : integer_size::rounded;
}

bool append_number(std::string_view cell, char decimal, dtype type, std::string& bytes) {
  if (type == dtype::float64) return append_float<double>(cell, decimal, bytes);
  if (type == dtype::float32) return append_float<float>(cell, decimal, bytes);
  if (type.is_float()) {
    return cpu::with_stored_type(type, [&]<class Stored>(Stored) {
      if constexpr (dtype::of<Stored>().is_float())
        return append_narrow_float<Stored>(cell, decimal, bytes);
      return false;
    });
  }
  return type.is_signed_integer() ? append_integer<std::int64_t>(cell, decimal, type, bytes)
                                  : append_integer<std::uint64_t>(cell, decimal, type, bytes);
}

}  // namespace restride::detail::io
