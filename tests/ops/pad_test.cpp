#include <vector>

#include "support/mirror.hpp"

namespace restride::test {
namespace {

using i64 = std::int64_t;

RESTRIDE_SUITE_ON_EVERY_DEVICE(pad_modes);

constexpr std::array all_modes{pad_mode::constant, pad_mode::edge, pad_mode::reflect,
                               pad_mode::wrap};

/// One step at a time. -1 is the constant.
i64 index_in_source(pad_mode mode, i64 index, i64 extent) {
  while (index < 0 || index >= extent) {
    if (mode == pad_mode::constant) return -1;
    if (mode == pad_mode::edge || extent == 1) return index < 0 ? 0 : extent - 1;
    if (mode == pad_mode::wrap) index += index < 0 ? extent : -extent;
    if (mode == pad_mode::reflect) index = index < 0 ? -index : 2 * (extent - 1) - index;
  }
  return index;
}

struct pad_case : copy_case {
  dims before{};
  pad_mode mode = pad_mode::constant;
  bool has_value_for_each_channel = false;
  bool is_from_host = false;
};

testing::AssertionResult pads_rightly(const stream& s, const pad_case& c) {
  const dtype type = c.destination.dtype();
  const int channel_axis = c.has_value_for_each_channel
                               ? (*c.options.channel_axis + c.source.rank()) % c.source.rank()
                               : 0;
  const i64 count = c.has_value_for_each_channel ? c.destination.extent(channel_axis) : 1;
  bytes constants = random_bytes(count * type.size(), 3);
  if (!type.is_opaque()) fill_with_numbers(constants, {type, {count}}, 3);
  std::vector<fill_value> values;
  values.reserve(count);
  for (i64 i = 0; i < count; ++i) values.emplace_back(type, &constants[i * type.size()]);

  mirror from{s, c.source, 1};
  mirror to{s, c.destination, 2, guard};
  const any_view source = c.is_from_host ? from.twin() : from.view();
  if (c.mode == pad_mode::constant) pad(s, source, to.view(), c.before, values, c.options);
  if (c.mode != pad_mode::constant) pad(s, source, to.view(), c.before, c.mode, c.options);

  const layout dense{type, c.source.shape()};
  bytes converted(dense.footprint().end + 1);
  reference_copy(from.twin(), host_view(converted.data(), dense), c.options);
  const any_view expected = to.twin();
  for_each_element(expected.layout(), expected.layout(), [&](const dims& index, i64 at, i64) {
    const std::byte* element = converted.data();
    for (int axis = 0; axis < index.size(); ++axis) {
      const i64 inside = index_in_source(c.mode, index[axis] - c.before[axis], dense.extent(axis));
      if (inside < 0) {
        element = &constants[count == 1 ? 0 : index[channel_axis] * type.size()];
        break;
      }
      element += inside * dense.stride(axis);
    }
    std::copy_n(element, type.size(), static_cast<std::byte*>(expected.data()) + at);
  });
  return to.agrees(converts(c.source.dtype(), type, c.options))
         << "\n  mode " << static_cast<int>(c.mode) << " from " << c.before.to_string() << " into "
         << c.destination.shape().to_string() << ": " << c;
}

TEST_P(pad_modes, random_cases_match_the_reference) {
  EXPECT_TRUE(for_all(500, [&](dice& roll) {
    pad_case c{random_case(roll, {1, 4'000})};
    if (c.source.size() != 0) c.mode = all_modes.at(roll.below(4));
    dims shape = c.source.shape();
    i64 size = std::max<i64>(c.source.size(), 1);
    for (i64& extent : shape) {
      const i64 most = size > 10'000 || roll.one_in(3) ? 0 : roll.one_in(4) ? 2 * extent + 3 : 3;
      c.before.push_back(roll.between(0, most));
      size /= std::max<i64>(extent, 1);
      extent += c.before[c.before.size() - 1] + roll.between(0, most);
      size = std::max<i64>(size, 1) * std::max<i64>(extent, 1);
    }
    if (roll.one_in(2)) c.source = {c.source.dtype(), c.source.shape()};
    c.destination = roll.one_in(2)
                        ? layout{c.destination.dtype(), shape}
                        : random_layout(roll, c.destination.dtype(), shape, side::destination);
    if (!shape.empty() && c.destination.size() != 0 && roll.one_in(3)) {
      c.has_value_for_each_channel = true;
      if (!c.options.channel_axis) c.options.channel_axis = roll.below(shape.size());
    }
    c.is_from_host = roll.one_in(8);
    return pads_rightly(s, c);
  }));
}

TEST_P(pad_modes, image_batches_fill_many_blocks) {
  for (const pad_mode mode : all_modes) {
    for (const dtype type : {dtype::uint8, dtype::float16}) {
      const auto pads = [&](const dims& inner, const dims& outer, const dims& before) {
        return pads_rightly(s, {{{type, inner}, {type, outer}}, before, mode});
      };
      EXPECT_TRUE(pads({2, 90, 224}, {2, 96, 230}, {0, 3, 3}));
      EXPECT_TRUE(pads({2, 40, 150, 3}, {2, 44, 155, 3}, {0, 2, 2, 0}));
      EXPECT_TRUE(pads({200, 14, 14}, {200, 16, 16}, {0, 1, 1}));
      EXPECT_TRUE(pads({10'007, 3}, {10'007, 4}, {0, 0}));
    }
  }
}

TEST_P(pad_modes, a_frame_is_letterboxed_into_planes_or_pixels_with_a_colour) {
  const copy_options normalise{.scale = {0.5, 0.25, 2}, .bias = {1, 2, 3}, .channel_axis = 0};
  const layout frame = layout{dtype::uint8, {90, 161, 3}}.permute({2, 0, 1});
  for (const layout& input : {layout{dtype::float16, {3, 128, 165}},
                              layout{dtype::float16, {128, 165, 3}}.permute({2, 0, 1})}) {
    EXPECT_TRUE(pads_rightly(s, {{frame, input, normalise}, {0, 19, 2}, pad_mode::constant, true}));
  }
}

TEST_P(pad_modes, margins_may_be_far_wider_than_the_source) {
  for (const pad_mode mode : all_modes) {
    EXPECT_TRUE(
        pads_rightly(s, {{{dtype::int16, {3, 2}}, {dtype::int16, {200, 301}}}, {77, 150}, mode}));
  }
}

TEST_P(pad_modes, a_refusal_writes_nothing) {
  mirror from{s, {dtype::int32, {2, 3}}, 1};
  mirror to{s, {dtype::int32, {4, 3}}, 2, guard};
  const std::vector<fill_value> two{1, 2};
  EXPECT_REFUSED(pad(s, from.view().slice(0, 0, 0), to.view(), {}, pad_mode::edge), shape_error,
                 "no element");
  EXPECT_REFUSED(pad(s, from.view(), to.view(), {}, two, {}), argument_error, "no channel_axis");
  EXPECT_REFUSED(pad(s, from.view(), to.view(), {}, two, {.channel_axis = 1}), shape_error,
                 "2 values");
  EXPECT_TRUE(to.agrees());
}

}  // namespace
}  // namespace restride::test
