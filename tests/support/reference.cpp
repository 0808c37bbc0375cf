#include "support/reference.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>

#include "support/numbers.hpp"

namespace restride::test {
namespace {

bool is_scaled(const copy_options& options) {
  return !options.scale.empty() || !options.bias.empty();
}

bool needs_float64(dtype type) {
  return part_of(type) == dtype::float64 || (type.is_integer() && type.size() >= 4);
}

double of_channel(const std::vector<double>& values, std::int64_t channel, double absent) {
  if (values.empty()) return absent;
  return values[values.size() == 1 ? 0 : channel];
}

exact multiply_add(exact x, double scale, double bias, bool in_float64) {
  if (in_float64) return std::fma(static_cast<double>(x), scale, bias);
  return std::fma(static_cast<float>(x), static_cast<float>(scale), static_cast<float>(bias));
}

void convert(dtype from, const std::byte* in, dtype to, std::byte* out, const copy_options& options,
             std::int64_t channel) {
  const dtype from_part = part_of(from);
  const dtype to_part = part_of(to);
  exact real = load(from_part, in);
  exact imaginary = from.is_complex() ? load(from_part, in + from_part.size()) : 0;
  if (is_scaled(options)) {
    const bool wide = needs_float64(from) || needs_float64(to);
    const double scale = of_channel(options.scale, channel, 1);
    real = multiply_add(real, scale, of_channel(options.bias, channel, -0.0), wide);
    if (from.is_complex()) imaginary = multiply_add(imaginary, scale, -0.0, wide);
  }
  store(to_part, real, out, options.rounding);
  if (to.is_complex()) store(to_part, imaginary, out + to_part.size());
}

void adopt_expected_nans(const bytes& expected, bytes& actual, const layout& elements) {
  const dtype part = part_of(elements.dtype());
  if (!part.is_float()) return;
  for_each_element(elements, elements, [&](const dims&, std::int64_t offset, std::int64_t) {
    for (auto at = offset; at < offset + elements.dtype().size(); at += part.size()) {
      if (std::memcmp(&expected[at], &actual[at], part.size()) != 0 &&
          std::isnan(load(part, &expected[at])) && std::isnan(load(part, &actual[at]))) {
        std::memcpy(&actual[at], &expected[at], part.size());
      }
    }
  });
}

std::string in_hex(const std::byte* at, std::int64_t size) {
  std::string text = "0x";
  while (size-- > 0) {
    const auto value = std::to_integer<unsigned>(at[size]);
    text += "0123456789abcdef"[value / 16];
    text += "0123456789abcdef"[value % 16];
  }
  return text;
}

testing::AssertionResult explain(const bytes& expected, const bytes& actual,
                                 const layout& elements) {
  constexpr int most_shown = 4;
  auto failure = testing::AssertionFailure();
  const auto size = elements.dtype().size();
  std::int64_t wrong = 0;
  for_each_element(elements, elements, [&](const dims& index, std::int64_t at, std::int64_t) {
    if (std::memcmp(&expected[at], &actual[at], size) != 0 && wrong++ < most_shown) {
      failure << "element " << index << " is " << in_hex(&actual[at], size) << ", not "
              << in_hex(&expected[at], size) << "; ";
    }
  });
  if (wrong > 0) return failure << wrong << " of " << elements.size() << " elements are wrong";
  const auto first = std::ranges::mismatch(expected, actual).in1 - expected.begin();
  return failure << "a byte outside the elements changed, " << first - elements.offset()
                 << " bytes from the element whose indices are zero";
}

bool same_bytes(const bytes& a, const bytes& b) {
  return a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace

bool converts(dtype from, dtype to, const copy_options& options) {
  return from != to || is_scaled(options);
}

void reference_copy(const any_const_view& source, const any_view& destination,
                    const copy_options& options) {
  if (source.size() == 0) return;
  const dtype from = source.dtype();
  const dtype to = destination.dtype();
  const auto* in = static_cast<const std::byte*>(source.data());
  auto* out = static_cast<std::byte*>(destination.data());
  const bool converted = converts(from, to, options);
  const int axis =
      options.channel_axis ? (*options.channel_axis + source.rank()) % source.rank() : -1;
  for_each_element(source.layout(), destination.layout(),
                   [&](const dims& index, std::int64_t in_at, std::int64_t out_at) {
                     if (converted) {
                       convert(from, in + in_at, to, out + out_at, options,
                               axis < 0 ? 0 : index[axis]);
                     } else {
                       std::memcpy(out + out_at, in + in_at, to.size());
                     }
                   });
}

testing::AssertionResult same_contents(const bytes& expected, bytes actual, const layout& elements,
                                       bool converted) {
  if (expected.size() != actual.size()) {
    return testing::AssertionFailure() << actual.size() << " bytes, not " << expected.size();
  }
  if (same_bytes(expected, actual)) return testing::AssertionSuccess();
  if (converted) adopt_expected_nans(expected, actual, elements);
  if (same_bytes(expected, actual)) return testing::AssertionSuccess();
  return explain(expected, actual, elements);
}

}  // namespace restride::test
