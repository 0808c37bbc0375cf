#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <unordered_map>

#include "support/mirror.hpp"
#include "support/numbers.hpp"

namespace restride::test {
namespace {

using i64 = std::int64_t;

RESTRIDE_SUITE_ON_EVERY_DEVICE(blocks);

float highest_of(dtype type) {
  if (type.size() == 1) return type == dtype::int8 ? 127 : type == dtype::float8_e5m2 ? 57344 : 448;
  if (type.size() == 2) return type == dtype::float16 ? 65504 : 0x1.fep127F;
  return std::numeric_limits<float>::max();
}

/// One of the three arrays of a call.
struct numbers {
  numbers(const stream& s, const layout& elements, std::uint64_t seed, bool is_written)
      : type{elements.dtype()},
        both{s, elements, seed, is_written ? guard : 0},
        host{both.twin()} {}

  [[nodiscard]] std::byte* at(i64 offset) const {
    return static_cast<std::byte*>(host.data()) + offset;
  }
  [[nodiscard]] float get(i64 offset) const { return static_cast<float>(load(type, at(offset))); }
  void set(i64 offset, float value) const { store(type, value, at(offset)); }

  dtype type;
  mirror both;
  any_view host;
};

i64 offset_of_block(const layout& scales, const dims& index, const dims& block) {
  i64 offset = 0;
  for (int i = 0; i < index.size(); ++i)
    offset += block[i] < 0 ? 0 : index[i] / block[i] * scales.stride(i);
  return offset;
}

void compute_scales(const numbers& from, dtype narrow, const numbers& scales, const dims& block,
                    scale_rule rule) {
  const layout& places = scales.host.layout();
  std::unordered_map<i64, float> maxima;
  for_each_element(from.host.layout(), from.host.layout(), [&](const dims& index, i64 at, i64) {
    float& most = maxima[offset_of_block(places, index, block)];
    most = std::isfinite(from.get(at)) ? std::max(most, std::abs(from.get(at))) : INFINITY;
  });
  for_each_element(places, places, [&](const dims&, i64 at, i64) {
    float scale = std::max(maxima[at] / highest_of(narrow), 0x1p-126F);
    if (rule == scale_rule::power_of_two)
      scale = static_cast<float>(std::exp2(std::ceil(std::log2(double{scale}))));
    scales.set(at, std::isinf(maxima[at]) ? NAN : scale);
  });
}

void apply_scales(const numbers& from, const numbers& to, const numbers& scales,
                  const dims& block) {
  const bool widens = from.type.size() == 1;
  const float highest = highest_of(to.type);
  for_each_element(from.host.layout(), to.host.layout(), [&](const dims& index, i64 in, i64 out) {
    const float x = from.get(in);
    const float scale = scales.get(offset_of_block(scales.host.layout(), index, block));
    const float divisor = x == 0 && scale == 0 ? std::copysign(1.0F, scale) : scale;
    const float y = widens ? x * scale : std::isnan(scale) ? 0 : x / divisor;
    const bool saturates = !widens || (std::isfinite(x) && std::isfinite(scale));
    to.set(out, saturates ? std::clamp(y, -highest, highest) : y);
  });
}

testing::AssertionResult scales_rightly(const stream& s, const layout& source,
                                        const layout& destination, const layout& scales,
                                        const dims& block, std::optional<scale_rule> rule,
                                        bool is_finite = true) {
  numbers from{s, source, 1, false};
  numbers to{s, destination, 2, true};
  numbers by{s, scales, 3, rule.has_value()};
  if (rule && is_finite) {
    // Otherwise nearly every large block would hold a NaN, or one number that dwarfs the rest.
    for_each_element(from.host.layout(), from.host.layout(), [&](const dims&, i64 at, i64) {
      if (!(std::abs(from.get(at)) < 200)) from.set(at, static_cast<float>(at % 9973) / 8);
    });
    const auto [begin, end] = from.host.layout().footprint();
    const layout whole{dtype::uint8, {end - begin}, {1}, begin};
    copy(s, from.host.as_strided(whole), from.both.view().as_strided(whole));
  }
  if (rule) {
    quantize(s, from.both.view(), to.both.view(), by.both.view(), block, *rule);
    compute_scales(from, to.type, by, block, *rule);
  } else {
    (source.dtype().size() == 1 ? dequantize : quantize_with)(s, from.both.view(), to.both.view(),
                                                              by.both.view(), block, {});
  }
  apply_scales(from, to, by, block);
  testing::AssertionResult result = by.both.agrees(true);
  if (result) result = to.both.agrees(true);
  if (result) return result;
  return result << "\nfrom " << from.type << source.shape() << source.strides() << " to " << to.type
                << destination.strides() << " in blocks of " << block << (rule ? "" : ", given");
}

testing::AssertionResult random_case_is_right(const stream& s, dice& roll, i64 elements) {
  const dims shape = random_shape(roll, roll.between(1, elements));
  dims block = shape;
  for (i64& extent : block)
    extent = roll.one_in(2) ? roll.pick({-1, 2, 3, 8, 16, 32, 100, 128}) : 1;
  dtype from =
      roll.pick({dtype::bfloat16, dtype::float16, dtype::float32, dtype::bfloat16, dtype::float64});
  dtype to = roll.pick({dtype::float8_e4m3fn, dtype::float8_e5m2, dtype::int8});
  const auto rule =
      roll.pick<std::optional<scale_rule>>({scale_rule::absmax, scale_rule::power_of_two, {}});
  if (!rule && !roll.one_in(3)) std::swap(from, to);
  dtype scales =
      rule != scale_rule::absmax && roll.one_in(3) ? dtype::float8_e8m0fnu : dtype::float32;
  if (!rule && roll.one_in(4)) scales = roll.pick({dtype::float16, dtype::bfloat16});
  const layout source = random_layout(roll, from, shape, side::source);
  const layout destination = random_layout(roll, to, shape, side::destination);
  const layout places = random_layout(roll, scales, block_counts(shape, block),
                                      rule ? side::destination : side::source);
  return scales_rightly(s, source, destination, places, block, rule, !roll.one_in(4));
}

testing::AssertionResult both_ways_are_right(const stream& s, dtype wide, const dims& shape,
                                             const dims& order, const dims& block) {
  const layout source = layout{wide, shape}.permute(order);
  const layout narrow{dtype::float8_e4m3fn, source.shape()};
  const layout scales{dtype::float32, block_counts(source.shape(), block)};
  const auto there = scales_rightly(s, source, narrow, scales, block, scale_rule::absmax);
  return there ? scales_rightly(s, narrow, source, scales, block, {}) : there;
}

TEST_P(blocks, random_cases_match_the_reference) {
  EXPECT_TRUE(for_all(400, [&](dice& roll) { return random_case_is_right(s, roll, 6'000); }));
}

TEST_P(blocks, large_random_cases_match_the_reference) {
  EXPECT_TRUE(for_all(12, [&](dice& roll) { return random_case_is_right(s, roll, 400'000); }));
}

TEST_P(blocks, the_blocks_of_models_are_right_in_either_order) {
  for (const dims& block : {dims{1, 128}, dims{128, 128}, dims{32, 1}, dims{1, -1}}) {
    for (const dims& order : {dims{0, 1}, dims{1, 0}}) {
      EXPECT_TRUE(both_ways_are_right(s, dtype::bfloat16, {160, 256}, order, block));
      EXPECT_TRUE(both_ways_are_right(s, dtype::float32, {131, 203}, order, block));
    }
  }
}

TEST_P(blocks, aligned_rows_are_right_at_any_length_of_block) {
  EXPECT_TRUE(for_all(60, [&](dice& roll) {
    const i64 length = 8 * roll.pick<i64>({1, 2, 3, 16, 37, 130, 515});
    const dims shape{roll.between(1, 3), roll.between(1, 7),
                     length * roll.between(1, 3) + 8 * roll.below(2)};
    const dims block = roll.pick<dims>({{1, 1, length}, {1, 1, -1}, {-1, -1, -1}, {1, 2, length}});
    return both_ways_are_right(s, roll.pick({dtype::bfloat16, dtype::float32}), shape,
                               roll.pick<dims>({{0, 1, 2}, {1, 0, 2}}), block);
  }));
  // Each block of threads measures several parts of this.
  EXPECT_TRUE(both_ways_are_right(s, dtype::float32, {1301, 1304}, {0, 1}, {-1, -1}));
}

TEST_P(blocks, large_blocks_take_two_passes) {
  const any_array x{s, dtype::float16, {1500, 1000}};
  any_array q{s, dtype::int8, x.shape()};
  any_array scales{s, dtype::float32, {2, 1}};
  EXPECT_TRUE(quantize_plan(s.device(), x, q, scales, {1100, -1}).describe().find("two passes") !=
              std::string::npos);
  EXPECT_TRUE(both_ways_are_right(s, dtype::float16, x.shape(), {0, 1}, {1100, -1}));
}

TEST_P(blocks, any_number_of_axes_may_have_blocks) {
  const dims shape{2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3};
  const dims reversed{11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0};
  EXPECT_TRUE(both_ways_are_right(s, dtype::float16, shape, reversed,
                                  {2, 2, 1, 2, 1, 2, 1, 2, 1, 2, 1, 1}));
}

}  // namespace
}  // namespace restride::test
