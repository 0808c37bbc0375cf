#include <deque>
#include <vector>

#include "support/mirror.hpp"

namespace restride::test {
namespace {

using i64 = std::int64_t;

RESTRIDE_SUITE_ON_EVERY_DEVICE(joins);
RESTRIDE_SUITE_ON_EVERY_DEVICE(rolls);

/// The sources are joined bit for bit, and then copied.
testing::AssertionResult joins_rightly(const stream& s, const std::vector<layout>& sources,
                                       const layout& destination, int axis, bool stacks,
                                       const copy_options& options = {}) {
  const layout whole{sources[0].dtype(), destination.shape()};
  bytes joined(whole.footprint().end + 1);
  const any_view expected = host_view(joined.data(), whole);
  std::deque<mirror> inputs;
  std::vector<any_const_view> views;
  i64 start = 0;
  for (const layout& elements : sources) {
    mirror& input = inputs.emplace_back(s, elements, inputs.size() + 10);
    views.emplace_back(input.view());
    const i64 end = start + (stacks ? 1 : elements.extent(axis));
    reference_copy(input.twin(),
                   stacks ? expected.select(axis, start) : expected.slice(axis, start, end));
    start = end;
  }
  mirror to{s, destination, 2, guard};
  (stacks ? stack : concatenate)(s, views, to.view(), axis, options);
  reference_copy(expected, to.twin(), options);
  return to.agrees(converts(whole.dtype(), destination.dtype(), options));
}

testing::AssertionResult joins_dense(const stream& s, dtype from, dtype to, dims shape, int axis,
                                     const std::vector<i64>& extents) {
  std::vector<layout> sources;
  i64 sum = 0;
  for (const i64 extent : extents) {
    shape[axis] = extent;
    sources.emplace_back(from, shape);
    sum += extent;
  }
  shape[axis] = sum;
  return joins_rightly(s, sources, {to, shape}, axis, false);
}

TEST_P(joins, random_cases_match_the_reference) {
  EXPECT_TRUE(for_all(400, [&](dice& roll) {
    const copy_case c = random_case(roll, small_cases);
    if (c.source.rank() == 0) return testing::AssertionSuccess();
    const int axis = static_cast<int>(roll.below(c.source.rank()));
    const i64 extent = c.source.extent(axis);
    const bool stacks = extent > 0 && extent < 200 && roll.one_in(3);
    const bool are_dense = roll.one_in(2);
    std::vector<layout> sources;
    for (i64 left = extent; left > 0 || sources.empty();) {
      const i64 taken = stacks ? 1 : roll.one_in(3) ? left : roll.between(0, left);
      const dims shape =
          (stacks ? c.source.select(axis, 0) : c.source.slice(axis, 0, taken)).shape();
      sources.push_back(are_dense ? layout{c.source.dtype(), shape}
                                  : random_layout(roll, c.source.dtype(), shape, side::source));
      left -= taken;
    }
    const layout to = are_dense ? layout{c.destination.dtype(), c.source.shape()} : c.destination;
    return joins_rightly(s, sources, to, axis, stacks, c.options)
           << "\n  " << sources.size() << " inputs on axis " << axis << ": " << c;
  }));
}

TEST_P(joins, short_long_and_odd_runs_fill_many_blocks) {
  EXPECT_TRUE(joins_dense(s, dtype::uint8, dtype::uint8, {30'011, 1}, 1, {1, 1, 1}));
  EXPECT_TRUE(joins_dense(s, dtype::uint8, dtype::float16, {20'011, 1}, 1, {3, 1}));
  EXPECT_TRUE(joins_dense(s, dtype::float16, dtype::float16, {701, 1}, 1, {24, 40, 3, 64}));
  EXPECT_TRUE(joins_dense(s, dtype::bfloat16, dtype::float32, {301, 1}, 1, {128, 64}));
  EXPECT_TRUE(joins_dense(s, dtype::float32, dtype::float32, {1, 769}, 0, {7, 0, 44, 1, 13}));
  EXPECT_TRUE(joins_dense(s, dtype::int64, dtype::int16, {5'003, 1}, 1, {2, 5}));
}

TEST_P(joins, take_more_inputs_than_one_launch_does) {
  for (const std::size_t count : {64, 65, 300}) {
    std::vector<i64> extents(count);
    for (std::size_t i = 0; i < count; ++i) extents[i] = 1 + static_cast<i64>(i % 3);
    EXPECT_TRUE(joins_dense(s, dtype::int16, dtype::int16, {37, 1}, 1, extents));
    EXPECT_TRUE(joins_dense(s, dtype::int16, dtype::float32, {1, 37}, 0, extents));
  }
}

TEST_P(joins, a_refusal_names_the_input_and_writes_nothing) {
  mirror a{s, {dtype::int32, {4, 3}}, 1};
  mirror narrow{s, {dtype::int32, {4, 2}}, 2};
  mirror floats{s, {dtype::float32, {4, 3}}, 3};
  mirror to{s, {dtype::int32, {8, 3}}, 4, guard};
  const auto join = [&](const any_const_view& second, int axis = 0) {
    concatenate(s, {a.view(), second}, to.view(), axis);
  };
  EXPECT_REFUSED(join(narrow.view()), shape_error, "input 1 has shape (4, 2)");
  EXPECT_REFUSED(join(a.view().select(0, 0)), shape_error, "input 1 has shape");
  EXPECT_REFUSED(join(a.view(), 1), shape_error, "the inputs make shape (4, 6)");
  EXPECT_REFUSED(join(floats.view().reinterpret(dtype::opaque(4))), type_error,
                 "input 1 is opaque4");
  EXPECT_REFUSED(join(a.view(), 2), range_error, "axis 2");
  EXPECT_REFUSED(join(to.view().slice(0, 2, 6)), overlap_error, "input 1");
  EXPECT_REFUSED(concatenate(s, {}, to.view()), argument_error, "empty");
  EXPECT_REFUSED(stack(s, {a.view(), narrow.view()}, to.view().reshape({2, 4, 3})), shape_error,
                 "input 1");
  if (!s.device().is_cpu()) {
    EXPECT_REFUSED(join(a.twin()), device_error, "input 1 is on cpu");
  }
  EXPECT_TRUE(to.agrees());
}

testing::AssertionResult rolls_rightly(const stream& s, const copy_case& c, const dims& shifts,
                                       const dims& axes) {
  mirror from{s, c.source, 1};
  mirror to{s, c.destination, 2, guard};
  roll(s, from.view(), to.view(), shifts, axes, c.options);

  const layout dense{c.source.dtype(), c.source.shape()};
  bytes rolled(dense.footprint().end + 1);
  const auto* const source = static_cast<const std::byte*>(from.twin().data());
  const i64 size = dense.dtype().size();
  for_each_element(from.twin().layout(), dense, [&](dims index, i64 at, i64 flat) {
    const auto wrap = [](i64 value, i64 extent) { return (value % extent + extent) % extent; };
    for (int i = 0; i < axes.size(); ++i) {
      const i64 moved = wrap(index[axes[i]] + shifts[i], dense.shape()[axes[i]]);
      flat += (moved - std::exchange(index[axes[i]], moved)) * dense.strides()[axes[i]];
    }
    if (axes.empty()) flat = wrap(flat / size + shifts[0], dense.size()) * size;
    std::copy_n(source + at, size, rolled.begin() + flat);
  });
  reference_copy(host_view(rolled.data(), dense), to.twin(), c.options);
  return to.agrees(converts(c.source.dtype(), c.destination.dtype(), c.options))
         << "\n  shifts " << shifts.to_string() << " on axes " << axes.to_string() << ": " << c;
}

TEST_P(rolls, random_cases_match_the_reference) {
  EXPECT_TRUE(for_all(300, [&](dice& roll) {
    copy_case c = random_case(roll, small_cases);
    if (roll.one_in(2)) c.destination = {c.destination.dtype(), c.source.shape()};
    if (roll.one_in(2)) c.source = {c.source.dtype(), c.source.shape()};
    dims shifts;
    dims axes;
    for (i64 left = c.source.rank() == 0 ? 0 : roll.below(4); left > 0; --left)
      axes.push_back(roll.below(c.source.rank()));
    while (shifts.size() < std::max(axes.size(), 1)) shifts.push_back(roll.between(-5'000, 5'000));
    return rolls_rightly(s, c, shifts, axes);
  }));
}

TEST_P(rolls, image_batches_fill_many_blocks) {
  for (const dtype type : {dtype::uint8, dtype::float16, dtype::float32}) {
    for (const dims& shape : {dims{6, 99, 224}, dims{600, 14, 14}}) {
      const layout images{type, shape};
      EXPECT_TRUE(rolls_rightly(s, {images, images}, {-3, 5}, {1, 2}));
    }
  }
}

TEST_P(rolls, a_refusal_writes_nothing) {
  mirror from{s, {dtype::int32, {4, 3}}, 1};
  mirror to{s, {dtype::int32, {4, 3}}, 2, guard};
  EXPECT_REFUSED(roll(s, from.view(), to.view(), {1}, {2}), range_error, "axis 2");
  EXPECT_REFUSED(roll(s, from.view(), to.view(), {1, 2, 3}, {0, 1}), shape_error,
                 "3 shifts for 2 axes");
  EXPECT_REFUSED(roll(s, to.view(), to.view(), {1}, {0}), overlap_error, "source");
  EXPECT_TRUE(to.agrees());
}

}  // namespace
}  // namespace restride::test
