// Copies and plans against the reference, within a device and to and from the host.

#include <sstream>
#include <vector>

#include <restride/restride.hpp>

#include "support/devices.hpp"
#include "support/random_case.hpp"
#include "support/test_data.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(copies);
RESTRIDE_SUITE_ON_EVERY_DEVICE(plans);
RESTRIDE_SUITE_ON_EVERY_DEVICE(transfers);

TEST(example, the_design_compiles_and_runs_as_written) {
  namespace rs = restride;
  rs::stream s{rs::device::parse("cpu")};
  rs::array<std::uint8_t, 3> hwc{s, {1080, 1920, 3}};
  rs::array<float, 3> chw{s, {3, 1080, 1920}, rs::pitched};

  std::vector<std::uint8_t> pixels(1080 * 1920 * 3);
  pixels[(2 * 1920 + 5) * 3 + 0] = 255;
  rs::copy(s, rs::host_view(pixels.data(), {1080, 1920, 3}), hwc);
  rs::copy(s, hwc.view().flip(2).permute({2, 0, 1}), chw, {.scale = {1 / 255.0}});

  auto top = chw.view().slice(1, 0, 540);
  rs::copy_plan plan{s.device(), top, chw.view().slice(1, 540, 1080)};
  plan(s, top, chw.view().slice(1, 540, 1080));
  s.synchronize();

  EXPECT_EQ(chw.view().select(0, 2).select(0, 542).data()[5], 1.0F);
  EXPECT_EQ(chw.view().select(0, 0).select(0, 542).data()[5], 0.0F);
}

TEST_P(copies, small_random_cases_match_the_reference) {
  EXPECT_TRUE(
      for_all(3000, [&](dice& roll) { return check_copy(s, random_case(roll, small_cases)); }));
}

TEST_P(copies, cases_around_the_switch_of_kernels_match_the_reference) {
  EXPECT_TRUE(for_all(300, [&](dice& roll) {
    return check_copy(s, random_case(roll, {small_cases.most, 2 * large_cases.least}));
  }));
}

TEST_P(copies, large_random_cases_match_the_reference) {
  EXPECT_TRUE(
      for_all(150, [&](dice& roll) { return check_copy(s, random_case(roll, large_cases)); }));
}

TEST_P(copies, rank_64_works_even_where_no_axes_merge) {
  for (const int long_axes : {3, 17}) {
    dims shape;
    dims reversed;
    for (int axis = 0; axis < max_rank; ++axis) {
      shape.push_back(axis % 3 == 0 && axis / 3 < long_axes ? 2 : 1);
      reversed.push_back(max_rank - 1 - axis);
    }
    const layout source = layout{dtype::int16, shape}.flip(3).permute(reversed);
    EXPECT_TRUE(check_copy(s, {source, {dtype::int16, source.shape()}}));
    EXPECT_TRUE(check_copy(s, {source, {dtype::float32, source.shape()}}));
  }
}

TEST_P(copies, opaque_elements_may_have_any_size) {
  for (const std::int64_t size : {1, 3, 7, 16, 17, 48, 1000, 70'001}) {
    const dtype type = dtype::opaque(size);
    const std::int64_t rows = 2 + 20'000 / size;
    EXPECT_TRUE(check_copy(s, {layout{type, {rows, 5}}.permute({1, 0}), {type, {5, rows}}}));
  }
}

TEST_P(copies, a_source_may_overlap_itself) {
  const layout windows{dtype::float32, {5000, 9}, {4, 4}};
  EXPECT_TRUE(check_copy(s, {windows, {dtype::float32, windows.shape()}}));
  const layout straddling{dtype::int32, {50, 9}, {3, 1}};
  EXPECT_TRUE(check_copy(s, {straddling, {dtype::int32, straddling.shape()}}));
}

TEST_P(copies, options_are_not_confused_between_calls_of_one_shape) {
  const layout from{dtype::float32, {3, 3, 4000}};
  const layout to{dtype::int16, from.shape()};
  for (const copy_options& options :
       std::vector<copy_options>{{},
                                 {.rounding = rounding::zero},
                                 {.scale = {2}},
                                 {.scale = {3}},
                                 {.bias = {3}},
                                 {.scale = {1, 2, 3}, .channel_axis = 0},
                                 {.scale = {1, 2, 3}, .channel_axis = 1},
                                 {.scale = {1, 2, 4}, .channel_axis = 1}}) {
    EXPECT_TRUE(check_copy(s, {from, to, options}));
  }
}

TEST_P(copies, interlace_and_deinterlace_take_any_number_of_channels) {
  const auto run_interlace = [](const stream& on, const any_const_view& from, const any_view& to,
                                const copy_options& options) {
    interlace(on, from.permute({2, 0, 1}), to, options);
  };
  const auto run_deinterlace = [](const stream& on, const any_const_view& from, const any_view& to,
                                  const copy_options& options) {
    deinterlace(on, from.permute({1, 2, 0}), to, options);
  };
  for (const int channels : {1, 2, 3, 4, 5, 8, 33}) {
    const layout planes{dtype::uint8, {channels, 101, 240}};
    const layout pixels{dtype::uint8, {101, 240, channels}};
    EXPECT_TRUE(check_copy(s, {planes.permute({1, 2, 0}), pixels}, run_interlace));
    EXPECT_TRUE(check_copy(s, {pixels.permute({2, 0, 1}), planes}, run_deinterlace));
  }
  // The channel axis is the destination's.
  const copy_options normalise{.scale = {1, 2, 3}, .bias = {-1}, .channel_axis = 0};
  const layout pixels{dtype::uint8, {3, 3, 3}};
  const layout floats{dtype::float32, {3, 3, 3}};
  EXPECT_TRUE(check_copy(s, {pixels.permute({1, 2, 0}), floats, normalise}, run_interlace));
  EXPECT_TRUE(check_copy(s, {pixels.permute({2, 0, 1}), floats, normalise}, run_deinterlace));
}

TEST_P(copies, device_memcpy_moves_exactly_the_bytes_of_its_views) {
  const layout elements{dtype::uint8, {100'003}};
  EXPECT_TRUE(check_copy(s, {shifted(elements, 5), shifted(elements, 2)},
                         [](const stream& on, const any_const_view& from, const any_view& to,
                            const copy_options&) { device_memcpy(on, from, to); }));
}

// Plans at the case's own addresses, then runs there and in other buffers at other alignments.
testing::AssertionResult check_plan(const stream& s, dice& roll, const copy_case& c) {
  std::optional<copy_plan> plan;
  const auto run = [&](const stream& on, const any_const_view& from, const any_view& to,
                       const copy_options& options) {
    if (!plan) plan.emplace(on.device(), from, to, options);
    (*plan)(on, from, to);
  };
  if (auto first = check_copy(s, c, run); !first || c.source.size() == 0) return first;

  copy_case moved{shifted(c.source, roll.pick({0, 1, 2, 4, 8, 13})),
                  shifted(c.destination, roll.pick({0, 1, 2, 4, 8, 13})), c.options};
  moved.source_in = c.source_in;
  moved.destination_in = c.destination_in;
  return check_copy(s, moved, run) << "\n  planned for " << c;
}

TEST_P(plans, small_ones_run_at_any_alignment) {
  EXPECT_TRUE(for_all(
      500, [&](dice& roll) { return check_plan(s, roll, random_case(roll, small_cases)); }));
}

TEST_P(plans, large_ones_run_at_any_alignment) {
  EXPECT_TRUE(
      for_all(40, [&](dice& roll) { return check_plan(s, roll, random_case(roll, large_cases)); }));
}

TEST_P(plans, planning_writes_nothing_and_can_be_printed) {
  const layout elements{dtype::float32, {200, 200}};
  const bytes poison = random_bytes(elements.footprint().end, 1);
  buffer from{s, bytes(poison.size())};
  buffer to{s, poison};
  const copy_plan plan{s.device(), from.view(elements).permute({1, 0}), to.view(elements)};
  std::ostringstream printed;
  printed << plan;
  EXPECT_EQ(plan.device(), s.device());
  EXPECT_NE(plan.describe(), "");
  EXPECT_EQ(printed.str(), plan.describe());
  EXPECT_TRUE(to.download() == poison);
}

copy_case random_transfer(dice& roll, case_size size) {
  copy_case c = random_case(roll, size);
  (roll.one_in(2) ? c.source_in : c.destination_in) =
      roll.one_in(3) ? placement::pinned : placement::pageable;
  return c;
}

TEST_P(transfers, small_ones_match_the_reference) {
  EXPECT_TRUE(
      for_all(500, [&](dice& roll) { return check_copy(s, random_transfer(roll, small_cases)); }));
}

TEST_P(transfers, large_ones_match_the_reference) {
  EXPECT_TRUE(
      for_all(40, [&](dice& roll) { return check_copy(s, random_transfer(roll, large_cases)); }));
}

TEST_P(transfers, can_be_planned) {
  EXPECT_TRUE(for_all(
      100, [&](dice& roll) { return check_plan(s, roll, random_transfer(roll, {1, 300'000})); }));
}

void check_both_ways(const stream& s, const copy_case& c) {
  copy_case upload = c;
  upload.source_in = placement::pageable;
  EXPECT_TRUE(check_copy(s, upload));
  copy_case download = c;
  download.destination_in = placement::pageable;
  EXPECT_TRUE(check_copy(s, download));
}

TEST_P(transfers, of_many_chunks_transpose_into_padded_rows) {
  const layout source = layout{dtype::float64, {1601, 1703}}.flip(0).permute({1, 0});
  check_both_ways(s, {source, layout{dtype::float64, {1703, 1610}}.slice(1, 2, 1603)});
}

TEST_P(transfers, of_many_chunks_keep_each_channel_with_its_scale) {
  const layout source = layout{dtype::int64, {900'001, 3}}.permute({1, 0});
  check_both_ways(s, {source,
                      {dtype::float64, source.shape()},
                      {.scale = {0.5, 2, -3}, .bias = {1, 2, 3}, .channel_axis = 0}});
}

TEST_P(transfers, may_have_elements_larger_than_a_chunk) {
  const layout pair{dtype::opaque(20'000'001), {2}};
  check_both_ways(s, {pair.flip(0), pair});
}

}  // namespace
}  // namespace restride::test
