#include <array>
#include <optional>

#include "support/mirror.hpp"
#include "support/numbers.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(calibrations);

testing::AssertionResult calibrates_rightly(const stream& s, dice& roll, std::int64_t elements) {
  dims shape = random_shape(roll, roll.between(1, elements));
  if (shape.size() > 8) shape = {3, 5, 7};
  // A GPU folds in float32 where that gives the same bits.
  const bool is_narrow = roll.one_in(2);
  const auto any_type = [&] {
    if (is_narrow)
      return roll.pick({dtype::float32, dtype::int16, dtype::float32, dtype::bfloat16});
    return roll.pick({dtype::float32, dtype::uint16, dtype::float32, dtype::float16, dtype::int32,
                      dtype::uint8, dtype::float64});
  };
  mirror from{s, random_layout(roll, any_type(), shape, side::source), 1};
  mirror to{s, random_layout(roll, any_type(), shape, side::destination), 2, guard};
  calibration by;
  const std::array values{&by.scale, &by.bias, &by.mean, &by.deviation};
  std::array<std::optional<mirror>, 4> arrays;
  const std::size_t surely_an_array = roll.pick({3, 2, 3, 0});
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (roll.one_in(4)) *values[i] = roll.pick({1.7, 1.75});
    if (i != surely_an_array && !roll.one_in(2)) continue;
    dims own;
    for (int axis = static_cast<int>(roll.below(shape.size() / 2 + 1)); axis < shape.size(); ++axis)
      own.push_back(roll.one_in(4) ? 1 : shape[axis]);
    mirror& array = arrays[i].emplace(s, random_layout(roll, any_type(), own, side::source), 3 + i);
    *values[i] = roll.one_in(5) ? array.twin() : array.view();
  }
  const rounding mode = roll.pick({rounding::nearest, rounding::zero});
  copy(s, from.view(), to.view(), calibrated(by, mode));

  const any_view read = from.twin();
  const any_view written = to.twin();
  std::array<std::optional<any_view>, 4> spread;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (arrays[i]) spread[i] = arrays[i]->twin().broadcast(shape);
  }
  for_each_element(
      read.layout(), written.layout(), [&](const dims& index, std::int64_t in, std::int64_t out) {
        const auto value = [&](std::size_t i, double otherwise) {
          if (!spread[i]) return values[i]->index() == 0 ? otherwise : std::get<double>(*values[i]);
          const auto* at = static_cast<const std::byte*>(spread[i]->data());
          for (int axis = 0; axis < index.size(); ++axis)
            at += index[axis] * spread[i]->stride(axis);
          return static_cast<double>(load(spread[i]->dtype(), at));
        };
        copy_options one{.scale = {value(0, 1) / value(3, 1)}, .rounding = mode};
        if (by.bias.index() + by.mean.index() != 0)
          one.bias = {(value(1, -0.0) - value(2, 0)) / value(3, 1)};
        reference_copy(host_view(static_cast<void*>(static_cast<std::byte*>(read.data()) + in),
                                 {read.dtype(), {}}),
                       host_view(static_cast<void*>(static_cast<std::byte*>(written.data()) + out),
                                 {written.dtype(), {}}),
                       one);
      });
  return to.agrees(true) << "\nfrom " << read.dtype() << shape << read.strides() << " to "
                         << written.dtype() << written.strides();
}

TEST_P(calibrations, random_cases_match_the_reference) {
  EXPECT_TRUE(for_all(400, [&](dice& roll) { return calibrates_rightly(s, roll, 2'000); }));
}

TEST_P(calibrations, a_mean_too_small_for_float32_keeps_the_sign_of_a_zero) {
  const layout row{dtype::float32, {5003}};
  mirror from{s, row, 1};
  mirror scales{s, row, 2};
  mirror to{s, row, 3, guard};
  for (const auto& [array, value] : {std::pair{&from, -0.0F}, {&scales, 1.0F}, {&to, -0.0F}})
    std::fill_n(static_cast<float*>(array->twin().data()), 5003, value);
  copy(s, from.twin(), from.view());
  copy(s, scales.twin(), scales.view());
  copy(s, from.view(), to.view(), calibrated({.scale = scales.view(), .bias = 0.0, .mean = 1e-50}));
  EXPECT_TRUE(to.agrees());
}

TEST_P(calibrations, large_random_cases_match_the_reference) {
  EXPECT_TRUE(for_all(6, [&](dice& roll) { return calibrates_rightly(s, roll, 150'000); }));
}

}  // namespace
}  // namespace restride::test
