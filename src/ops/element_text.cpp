#include "ops/element_text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include <fmt/core.h>
#include <restride/copy.hpp>
#include <restride/view.hpp>

#include "runtime/staging.hpp"

namespace restride::detail {
namespace {

using texts = std::vector<std::string>;

constexpr int double_digits = std::numeric_limits<double>::max_digits10;
constexpr double smallest_positional = 1e-4;
constexpr double widest_positional_ratio = 1e3;

template <class T>
std::vector<T> values_as(const any_const_view& elements) {
  std::vector<T> values(elements.size());
  copy(internal_stream(device::cpu()), elements, host_view(values.data(), {values.size()}));
  return values;
}

struct float_format {
  int significant_bits;
  int lowest_exponent;
  double scientific_from;  ///< In an array.
  double scalar_scientific_from;

  [[nodiscard]] double rounded(double value) const {
    if (value == 0 || !std::isfinite(value)) return value;
    const int unit = std::max(std::ilogb(value), lowest_exponent) - significant_bits + 1;
    return std::ldexp(std::nearbyint(std::ldexp(value, -unit)), unit);
  }
};

float_format format_of(dtype type) {
  // The fewest digits that read back would show 448 as 450.
  if (type.is_float8()) type = dtype::float32;
  const type_facts& facts = type.is_float() ? type.facts() : dtype::float64.facts();
  // These limits are NumPy's.
  const double limit = facts.size < 4 ? 1e3 : facts.size == 4 ? 1e6 : 1e8;
  return {facts.fraction_bits + 1, 2 - (1 << (facts.exponent_bits - 1)), limit,
          facts.size == 8 ? 1e16 : limit};
}

/// A finite number in three pieces: "-12", "5" and "e+03".
struct numeral {
  std::string whole;
  std::string fraction;
  std::string exponent;

  explicit numeral(const std::string& text) {
    const std::size_t mark = std::min(text.find('e'), text.size());
    const std::size_t point = std::min(text.find('.'), mark);
    whole = text.substr(0, point);
    if (point < mark) fraction = text.substr(point + 1, mark - point - 1);
    exponent = text.substr(mark);
  }
};

numeral with_decimals(double value, bool scientific, int decimals) {
  return numeral{scientific ? fmt::format("{:.{}e}", value, decimals)
                            : fmt::format("{:.{}f}", value, decimals)};
}

/// With the fewest digits that read back as the same number, or else `precision` decimals.
numeral shortest(double value, const float_format& format, bool scientific, int precision) {
  int decimals = 0;
  std::string text;
  for (;; ++decimals) {
    text = fmt::format("{:.{}e}", value, decimals);
    double read = 0;
    std::from_chars(text.data(), text.data() + text.size(), read);
    if (format.rounded(read) == value || decimals + 1 == double_digits) break;
  }
  if (!scientific) decimals -= std::stoi(numeral{text}.exponent.substr(1));
  numeral result = with_decimals(value, scientific, std::clamp(decimals, 0, precision));
  result.fraction.erase(result.fraction.find_last_not_of('0') + 1);
  return result;
}

std::string non_finite_text(double value) {
  if (std::isnan(value)) return "nan";
  return value < 0 ? "-inf" : "inf";
}

std::string with_sign(const std::string& text) {
  return text.starts_with('-') ? text : '+' + text;
}

bool needs_exponents(const std::vector<double>& values, const float_format& format) {
  double least = std::numeric_limits<double>::infinity();
  double most = 0;
  for (const double value : values) {
    if (value == 0 || !std::isfinite(value)) continue;
    least = std::min(least, std::abs(value));
    most = std::max(most, std::abs(value));
  }
  return most >= format.scientific_from || least < format.rounded(smallest_positional) ||
         format.rounded(most / least) > widest_positional_ratio;
}

void align_right(texts& column) {
  std::size_t width = 0;
  for (const std::string& text : column) width = std::max(width, text.size());
  for (std::string& text : column) text.insert(0, width - text.size(), ' ');
}

texts float_texts(const any_const_view& elements, int precision, bool always_signed) {
  const std::vector<double> values = values_as<double>(elements);
  const float_format format = format_of(elements.dtype());
  const bool scientific = needs_exponents(values, format);

  std::vector<numeral> numerals;
  numerals.reserve(values.size());
  std::size_t decimals = 0;
  std::size_t exponent_width = 0;
  for (const double value : values) {
    numerals.push_back(shortest(std::isfinite(value) ? value : 0, format, scientific, precision));
    decimals = std::max(decimals, numerals.back().fraction.size());
    exponent_width = std::max(exponent_width, numerals.back().exponent.size());
  }

  texts column;
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::string text = non_finite_text(values[i]);
    if (std::isfinite(values[i])) {
      numeral n =
          scientific ? with_decimals(values[i], true, static_cast<int>(decimals)) : numerals[i];
      n.fraction.resize(decimals, ' ');
      if (n.exponent.size() < exponent_width) n.exponent.insert(2, 1, '0');
      text = n.whole + '.' + n.fraction + n.exponent;
    }
    column.push_back(always_signed ? with_sign(text) : text);
  }
  align_right(column);
  return column;
}

/// Part 0 is the real one.
any_const_view part_of(const any_const_view& complex, int part) {
  return complex.components(complex.dtype().part()).select(-1, part);
}

texts complex_texts(const any_const_view& elements, int precision) {
  texts column = float_texts(part_of(elements, 0), precision, false);
  texts imaginary = float_texts(part_of(elements, 1), precision, true);
  for (std::size_t i = 0; i < column.size(); ++i) {
    column[i] += imaginary[i].insert(imaginary[i].find_last_not_of(' ') + 1, 1, 'j');
  }
  return column;
}

template <class Integer>
texts integer_texts(const any_const_view& elements) {
  texts column;
  for (const Integer value : values_as<Integer>(elements)) column.push_back(std::to_string(value));
  align_right(column);
  return column;
}

texts opaque_texts(const any_const_view& elements) {
  texts column(elements.size(), "b'");
  const auto* next = static_cast<const unsigned char*>(elements.data());
  for (std::string& text : column) {
    for (std::int64_t i = 0; i < elements.dtype().size(); ++i) {
      text += fmt::format("\\x{:02X}", *next++);
    }
    text += '\'';
  }
  return column;
}

std::string float_scalar_text(const any_const_view& element, const char* no_fraction) {
  const double value = values_as<double>(element).front();
  if (!std::isfinite(value)) return non_finite_text(value);
  const float_format format = format_of(element.dtype());
  const bool scientific = value != 0 && (std::abs(value) < smallest_positional ||
                                         std::abs(value) >= format.scalar_scientific_from);
  const numeral n = shortest(value, format, scientific, std::numeric_limits<int>::max());
  if (n.fraction.empty()) return n.whole + (scientific ? n.exponent : no_fraction);
  return n.whole + '.' + n.fraction + n.exponent;
}

}  // namespace

std::vector<std::string> aligned_texts(const any_const_view& elements, int precision) {
  const dtype type = elements.dtype();
  if (type.is_float()) return float_texts(elements, precision, false);
  if (type.is_complex()) return complex_texts(elements, precision);
  if (type.is_signed_integer()) return integer_texts<std::int64_t>(elements);
  if (type.is_integer()) return integer_texts<std::uint64_t>(elements);
  if (type.is_opaque()) return opaque_texts(elements);
  texts column;
  for (const auto value : values_as<std::uint8_t>(elements)) {
    column.emplace_back(value != 0 ? " True" : "False");
  }
  return column;
}

std::string scalar_text(const any_const_view& element) {
  if (element.dtype().is_float()) return float_scalar_text(element, ".0");
  if (element.dtype().is_complex()) {
    const std::string real = float_scalar_text(part_of(element, 0), "");
    const std::string imaginary = float_scalar_text(part_of(element, 1), "") + 'j';
    return real == "0" ? imaginary : '(' + real + with_sign(imaginary) + ')';
  }
  const std::string text = aligned_texts(element, 0).front();
  return text.substr(text.find_first_not_of(' '));
}

}  // namespace restride::detail
