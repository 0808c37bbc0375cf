#include <algorithm>
#include <vector>

#include <restride/restride.hpp>

#include "support/devices.hpp"
#include "support/random_case.hpp"
#include "support/refusal.hpp"
#include "support/test_data.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(overlap);

void run_plan(const stream& s, const any_const_view& from, const any_view& to,
              const copy_options& options) {
  const copy_plan plan{s.device(), from, to, options};
  plan(s, from, to);
}

// Puts both sides of the case in one buffer. The result must be as if the source were elsewhere.
testing::AssertionResult check_in_one_buffer(const stream& s, const copy_case& c,
                                             const copy_function& run = copy) {
  const bytes before = random_bytes(std::max(c.source_bytes, c.destination_bytes), c.data_seed);
  buffer shared{s, before};
  run(s, shared.view(c.source), shared.view(c.destination), c.options);

  bytes expected = before;
  reference_copy(host_view(before.data(), c.source), host_view(expected.data(), c.destination),
                 c.options);
  return same_contents(expected, shared.download(), c.destination,
                       converts(c.source.dtype(), c.destination.dtype(), c.options))
         << "\n  " << c;
}

bool share_a_byte(const copy_case& c) {
  std::vector<char> is_read(std::max(c.source_bytes, c.destination_bytes));
  for_each_element(c.source, c.source, [&](const dims&, std::int64_t at, std::int64_t) {
    std::fill_n(&is_read[at], c.source.dtype().size(), 1);
  });
  bool shared = false;
  for_each_element(c.destination, c.destination, [&](const dims&, std::int64_t at, std::int64_t) {
    shared = shared || std::memchr(&is_read[at], 1, c.destination.dtype().size()) != nullptr;
  });
  return shared;
}

// Slides one side along the other, from the same start to just clear of it.
copy_case random_nearby_case(dice& roll, case_size size) {
  copy_case c = random_case(roll, size);
  if (c.source.size() == 0 || roll.one_in(4)) return c;
  const bool source_first = roll.one_in(2);
  const auto clear = source_first ? c.source_bytes : c.destination_bytes;
  const auto distance =
      roll.one_in(3) ? std::max<std::int64_t>(0, clear - roll.below(3)) : roll.between(0, clear);
  return {shifted(c.source, source_first ? 0 : distance),
          shifted(c.destination, source_first ? distance : 0), c.options};
}

// Two slices of one array with no element in common, each flipped at will, both permuted.
copy_case random_disjoint_slices(dice& roll) {
  dims shape = random_shape(roll, roll.pick({20, 500, 40'000}));
  const auto axis = static_cast<int>(roll.below(shape.size()));
  const auto half = shape[axis];
  shape[axis] *= 2;
  const layout whole{roll.pick({dtype::uint8, dtype::float32, dtype::opaque(12)}), shape};
  const bool alternate = roll.one_in(2);
  std::array sides{
      alternate ? whole.slice(axis, 0, 2 * half, 2) : whole.slice(axis, 0, half),
      alternate ? whole.slice(axis, 1, 2 * half, 2) : whole.slice(axis, half, 2 * half)};
  const dims order = random_permutation(roll, shape.size());
  for (layout& part : sides) {
    if (roll.one_in(2)) part = part.flip(static_cast<int>(roll.below(shape.size())));
    part = part.permute(order);
  }
  const auto first = roll.below(2);
  return {sides[first], sides[1 - first]};
}

TEST_P(overlap, small_copies_act_as_if_through_a_temporary) {
  EXPECT_TRUE(for_all(1000, [&](dice& roll) {
    return check_in_one_buffer(s, random_nearby_case(roll, small_cases));
  }));
}

TEST_P(overlap, large_copies_act_as_if_through_a_temporary) {
  EXPECT_TRUE(for_all(20, [&](dice& roll) {
    return check_in_one_buffer(s, random_nearby_case(roll, large_cases));
  }));
}

TEST_P(overlap, a_square_is_transposed_onto_itself) {
  buffer square{s, bytes_of<int>({0, 1, 2, 3})};
  const any_view all = square.view({dtype::int32, {2, 2}});
  copy(s, all.permute({1, 0}), all);
  EXPECT_EQ(values_of<int>(square.download()), (std::vector{0, 2, 1, 3}));
}

TEST_P(overlap, a_row_is_shifted_along_itself) {
  buffer row{s, bytes_of<int>({0, 1, 2, 3, 4})};
  const any_view all = row.view({dtype::int32, {5}});
  copy(s, all.slice(0, 0, 4), all.slice(0, 1, 5));
  EXPECT_EQ(values_of<int>(row.download()), (std::vector{0, 0, 1, 2, 3}));
}

TEST_P(overlap, a_view_is_copied_scaled_and_cast_onto_itself) {
  const layout all{dtype::float32, {300, 200}};
  EXPECT_TRUE(check_in_one_buffer(s, {all, all}));
  EXPECT_TRUE(check_in_one_buffer(s, {all, all, {.scale = {3}}}));
  EXPECT_TRUE(check_in_one_buffer(s, {all, all.reinterpret(dtype::int32)}));
}

TEST_P(overlap, a_plan_refuses_views_that_share_a_byte) {
  EXPECT_TRUE(for_all(1000, [&](dice& roll) {
    const copy_case c = random_nearby_case(roll, {1, 500});
    try {
      auto result = check_in_one_buffer(s, c, run_plan);
      return share_a_byte(c) ? testing::AssertionFailure() << "accepted " << c : result;
    } catch (const overlap_error&) {
      // The search is bounded, so only views that are wholly apart must be accepted.
      const byte_range read = c.source.footprint();
      const byte_range written = c.destination.footprint();
      return testing::AssertionResult{read.begin < written.end && written.begin < read.end}
             << "refused " << c;
    }
  }));
}

TEST_P(overlap, a_plan_accepts_disjoint_slices_of_one_array) {
  EXPECT_TRUE(for_all(300, [&](dice& roll) {
    const copy_case c = random_disjoint_slices(roll);
    try {
      return check_in_one_buffer(s, c, run_plan);
    } catch (const overlap_error&) {
      return testing::AssertionFailure() << "refused " << c;
    }
  }));
}

TEST_P(overlap, a_plan_accepts_even_to_odd_elements_and_opposite_halo_faces) {
  const layout row{dtype::float32, {100'000}};
  EXPECT_TRUE(
      check_in_one_buffer(s, {row.slice(0, 0, 100'000, 2), row.slice(0, 1, 100'000, 2)}, run_plan));
  const layout cube{dtype::float32, {66, 66, 66}};
  for (const int axis : {0, 1, 2}) {
    EXPECT_TRUE(
        check_in_one_buffer(s, {cube.slice(axis, 62, 64), cube.slice(axis, 0, 2)}, run_plan));
  }
  EXPECT_TRUE(
      check_in_one_buffer(s, {cube.select(2, 1).permute({1, 0}), cube.select(2, 65)}, run_plan));
}

TEST_P(overlap, a_plan_refuses_overlapping_views_when_it_is_run) {
  const bytes before = random_bytes(100, 1);
  buffer row{s, before};
  const any_view all = row.view({dtype::uint8, {100}});
  const copy_plan plan{s.device(), all.slice(0, 0, 50), all.slice(0, 50, 100)};
  EXPECT_REFUSED(plan(s, all.slice(0, 1, 51), all.slice(0, 50, 100)), overlap_error);
  EXPECT_TRUE(row.download() == before);
}

TEST_P(overlap, a_destination_that_overlaps_itself_is_refused) {
  const bytes before = random_bytes(200, 1);
  buffer to{s, before};
  const any_array from{s, dtype::int32, {4, 3}};
  for (const dims& strides : {dims{0, 4}, dims{8, 4}, dims{12, 3}, dims{11, 4}, dims{16, 24}}) {
    const any_view folded = to.view({dtype::int32, {4, 3}, strides});
    EXPECT_REFUSED(copy(s, from, folded), overlap_error, strides.to_string());
    EXPECT_REFUSED((copy_plan{s.device(), from, folded}), overlap_error);
  }
  EXPECT_TRUE(to.download() == before);
}

TEST_P(overlap, a_destination_may_interleave_its_axes_or_have_any_stride_on_an_axis_of_one) {
  EXPECT_TRUE(check_copy(s, {{dtype::int32, {3, 2}}, {dtype::int32, {3, 2}, {8, 12}}}));
  EXPECT_TRUE(check_copy(s, {{dtype::int32, {1, 5}}, {dtype::int32, {1, 5}, {0, 4}}}));
}

}  // namespace
}  // namespace restride::test
