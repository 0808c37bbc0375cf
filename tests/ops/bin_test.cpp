#include <algorithm>
#include <cmath>
#include <map>

#include "support/mirror.hpp"
#include "support/numbers.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(bins);

/// The numbers are small and whole. Only sums of floats may be rounded on their way.
testing::AssertionResult bins_rightly(const stream& s, dice& roll, std::int64_t elements) {
  dims shape = random_shape(roll, roll.between(1, elements));
  if (shape.size() > 5) shape = {9, 10, 3};
  dims extents = shape;
  for (std::int64_t& extent : extents) extent = roll.pick({2, 1, 2, 4, 3, 7, -1});
  const auto any_type = [&] {
    return roll.pick({dtype::uint16, dtype::float32, dtype::int8, dtype::float16, dtype::uint8,
                      dtype::int32, dtype::float64, dtype::bfloat16});
  };
  const dtype type = any_type();
  const auto how = static_cast<bin_rule>(roll.below(4));
  const layout read =
      roll.one_in(2) ? random_layout(roll, type, shape, side::source) : layout{type, shape};
  const bool is_inexact = type.is_float() && how <= bin_rule::sum;
  const dtype result = is_inexact ? dtype::float64 : roll.one_in(9) ? dtype::int64 : any_type();
  mirror to{s, random_layout(roll, result, binned_shape(shape, extents), side::destination), 2,
            guard};
  bytes held(std::max<std::int64_t>(read.footprint().end, 1));
  for_each_element(read, read, [&](const dims&, std::int64_t at, std::int64_t) {
    store(type, at % 1009 == 1008 ? NAN : static_cast<exact>(at * 7919 % 211 - 90), &held[at]);
  });
  buffer from{s, held};
  bin(s, from.view(read), to.view(), extents, how);

  const any_view written = to.twin();
  std::map<std::int64_t, std::pair<double, double>> totals;
  for_each_element(read, read, [&](const dims& index, std::int64_t at, std::int64_t) {
    std::int64_t place = 0;
    for (int i = 0; i < index.size(); ++i)
      place += extents[i] < 0 ? 0 : index[i] / extents[i] * written.stride(i);
    const auto x = static_cast<double>(load(type, &held[at]));
    auto& [total, count] = totals[place];
    const bool replaces = count++ == 0 || std::isnan(x) || (how == bin_rule::min && x < total) ||
                          (how == bin_rule::max && x > total);
    total = replaces ? x : how <= bin_rule::sum ? total + x : total;
  });
  if (is_inexact) copy(s, to.view(), written);
  for (const auto& [place, found] : totals) {
    std::byte* const at = static_cast<std::byte*>(written.data()) + place;
    const double divisor = how == bin_rule::mean ? found.second : 1;
    const double exactly = found.first / divisor;
    const bool is_close =
        is_inexact && std::abs(load(result, at) - exactly) <= 1e-4 * found.second / divisor;
    if (!is_close) store(result, exactly, at);
  }
  return to.agrees(true) << "\nrule " << static_cast<int>(how) << " of " << type << shape
                         << read.strides() << " in " << extents << " to " << written.dtype();
}

TEST_P(bins, random_cases_match_the_reference) {
  EXPECT_TRUE(for_all(300, [&](dice& roll) { return bins_rightly(s, roll, 2'000); }));
}

TEST_P(bins, large_random_cases_match_the_reference) {
  EXPECT_TRUE(for_all(10, [&](dice& roll) { return bins_rightly(s, roll, 300'000); }));
}

}  // namespace
}  // namespace restride::test
