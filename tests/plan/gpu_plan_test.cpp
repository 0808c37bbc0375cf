// The GPU planner's decisions, with no device. tests/backend runs its tables through the kernels.

#include <algorithm>
#include <set>

#include <gtest/gtest.h>

#include "plan/copy/gpu/gpu_plan.hpp"
#include "plan/copy/gpu/tile_candidates.hpp"
#include "plan/copy/gpu/walk_cost.hpp"
#include "plan/profile/gpu.hpp"
#include "support/random_case.hpp"

namespace restride::detail::gpu {
namespace {

using test::dice;
using testing::AssertionFailure;
using testing::AssertionResult;
using testing::AssertionSuccess;

gpu_plan plan_for(const layout& source, dtype to, const device_traits& traits = {}) {
  return {simplify(source, {to, source.shape()}, {}), traits, source.offset(), 0};
}

/// The tile kernel's plan, whether or not another kernel would be faster.
tile_plan tiles_for(const layout& source, dtype to, const device_traits& traits = {}) {
  const copy_problem problem =
      suit_unit_to_source(simplify(source, {to, source.shape()}, {}), traits, source.offset());
  const tiling_problem tiling{problem, traits, source.offset(), 0};
  std::vector<std::byte> tables;
  return tile_plan::of(tiling, choose_tile(tiling, traits).value(), tables).value();
}

tile_plan tile_transpose(dtype type, const dims& shape, const device_traits& traits = {}) {
  return tiles_for(layout{type, shape}.permute({1, 0}), type, traits);
}

gpu_plan plan_transpose(dtype type, const dims& shape, const device_traits& traits = {}) {
  return plan_for(layout{type, shape}.permute({1, 0}), type, traits);
}

launch_list launches_of(const gpu_plan& plan, std::int64_t destination = 0) {
  const copy_options none;
  const std::array operands{address{}, address{nullptr, destination}};
  launch_list launches;
  plan.bind({operands, std::array{&none}}, launches);
  return launches;
}

bool mentions(const gpu_plan& plan, std::string_view words) {
  return plan.describe().find(words) != std::string::npos;
}

TEST(gpu_plan, consecutive_bytes_are_a_memcpy) {
  const gpu_plan plan = plan_for({dtype::int16, {30, 7, 11}}, dtype::int16);
  EXPECT_EQ(launches_of(plan).at(0).kernel.family(), kernel_family::memcpy);
  EXPECT_TRUE(mentions(plan, "memcpy of 4620 bytes")) << plan.describe();
}

TEST(gpu_plan, copies_of_a_few_megabytes_need_no_tables_and_use_every_multiprocessor) {
  for (const std::int64_t rows : {64, 250, 1021}) {
    const gpu_plan plan = plan_transpose(dtype::float32, {rows, 1024});
    EXPECT_TRUE(plan.tables.empty()) << plan.describe();
    EXPECT_GE(launches_of(plan).at(0).blocks, rows < 100 ? 60 : 120) << plan.describe();
  }
}

TEST(gpu_plan, a_shared_inner_run_goes_directly_and_a_transpose_through_shared_memory) {
  const layout heads = layout{dtype::float16, {500, 24, 64}}.permute({1, 0, 2});
  EXPECT_EQ(plan_for(heads, dtype::float16).kernels.at(0).family(), kernel_family::direct);
  EXPECT_EQ(plan_transpose(dtype::float16, {2000, 1000}).kernels.at(0).family(),
            kernel_family::transposing);
}

TEST(gpu_plan, short_columns_whose_neighbours_come_much_later_take_tiles) {
  // Only three columns of 45 bytes follow each other, so the rest would leave sectors half written.
  const layout source = layout{dtype::uint8, {17, 45, 13, 23, 291, 3}}.permute({4, 0, 3, 2, 5, 1});
  const gpu_plan plan = plan_for(source, dtype::uint8);
  EXPECT_NE(plan.tiles(), nullptr) << plan.describe();
}

TEST(gpu_plan, where_loads_pass_through_registers_only_large_copies_take_tiles) {
  const device_traits traits{.loads_to_shared = false};
  EXPECT_NE(plan_transpose(dtype::float32, {8192, 8192}, traits).tiles(), nullptr);
  EXPECT_EQ(plan_transpose(dtype::float32, {512, 512}, traits).tiles(), nullptr);
}

TEST(gpu_plan, an_unknown_architecture_gets_the_nearest_profile) {
  for (const int architecture : {75, 90, 121})
    EXPECT_EQ(profile_for({.architecture = architecture}).architecture, 90);
}

TEST(gpu_plan, over_four_billion_elements_take_one_launch_and_small_tables) {
  const gpu_plan plan = plan_transpose(dtype::uint8, {65536, 65537});
  ASSERT_EQ(launches_of(plan).size(), 1U);
  ASSERT_NE(plan.tiles(), nullptr);
  const tile_launch kernel = plan.tiles()->at(0, 0, {});
  EXPECT_EQ(kernel.args.source_end, std::int64_t{65536} * 65537);
  EXPECT_GE(
      kernel.blocks * kernel.args.destination.count * kernel.args.destination.slots_per_run * 16,
      std::int64_t{65536} * 65537);
  EXPECT_LT(plan.tables.size(), 64U << 10);
}

TEST(gpu_plan, a_transpose_is_padded_until_its_gathers_hardly_conflict) {
  for (const dtype type : {dtype::uint8, dtype::float16}) {
    const std::string words = tile_transpose(type, {4096, 8192}).describe("");
    EXPECT_NE(words.find("a gather takes 1.0 passes"), std::string::npos) << words;
  }
}

TEST(gpu_plan, long_odd_rows_that_are_narrowed_are_staged_apart_and_padded) {
  const layout source = layout{dtype::float32, {500, 29, 1001}}.permute({1, 0, 2});
  const copy_problem problem = simplify(source, {dtype::uint8, source.shape()}, {});
  const auto tile = tabulate({problem, {}, 0, 0}, {{1001, 1, 5}, 256});
  ASSERT_TRUE(tile);
  EXPECT_EQ(tile->geometry.source.runs, 5);
  EXPECT_LE(tile->tables.padding.conflicts, 2);
}

TEST(gpu_plan, the_favourite_tile_gives_way_only_to_one_that_is_cheaper_once_padded) {
  int replaced = 0;
  // Bytes in rows a multiple of four apart are what padding fails on.
  for (std::int64_t rows = 400; rows < 500; rows += 5) {
    const layout source =
        layout{dtype::uint8, {rows, 812, 29, 23}}.slice(2, 0, 27).slice(3, 1, 22).permute(
            {3, 2, 1, 0});
    const copy_problem problem = simplify(source, {dtype::uint8, source.shape()}, {});
    const tiling_problem tiling{problem, {}, source.offset(), 0};
    const tabulated_tile favourite = tabulate(tiling, rank_tiles(tiling, {}).front()).value();
    const tabulated_tile chosen = choose_tile(tiling, {}).value();
    if (chosen.choice.extents == favourite.choice.extents) continue;
    ++replaced;
    EXPECT_LT(chosen.cost, favourite.cost);
    EXPECT_LT(chosen.tables.padding.conflicts, favourite.tables.padding.conflicts);
  }
  EXPECT_GT(replaced, 0);
}

TEST(gpu_plan, unaligned_runs_are_loaded_directly_where_the_device_can) {
  const auto loads_directly = [](const tile_plan& plan) {
    return plan.planned().args.loads_directly != 0;
  };
  EXPECT_TRUE(loads_directly(tile_transpose(dtype::float32, {1001, 2003})));
  EXPECT_FALSE(
      loads_directly(tile_transpose(dtype::float32, {1001, 2003}, {.loads_to_shared = false})));
  EXPECT_FALSE(loads_directly(tile_transpose(dtype::float32, {1024, 2048})));

  const tile_plan cropped =
      tiles_for(layout{dtype::float64, {500, 502}}.slice(1, 1, 501), dtype::float64);
  EXPECT_TRUE(loads_directly(cropped));
  EXPECT_EQ(cropped.planned().variant.source_size, 8);
}

TEST(gpu_plan, a_tile_borrows_only_the_runs_of_one_sector) {
  const layout source = layout{dtype::float32, {5, 7, 19, 37}}.permute({3, 0, 2, 1});
  const copy_problem problem = simplify(source, {dtype::float32, source.shape()}, {});
  const tile_geometry tile = measure_tile({problem, {}, 0, 0}, {7, 19, 1, 16});
  EXPECT_EQ(tile.borrowed_runs, 2 * 7);
  EXPECT_EQ(tile.source.runs, (19 + 2) * 7);
  EXPECT_EQ(tile.destination.run_bytes, 19 * 7 * 4 + 32);
}

TEST(gpu_plan, a_few_tiles_that_share_source_lines_run_together) {
  const layout source = layout{dtype::uint8, {100'000, 1200}}.permute({1, 0});
  const copy_problem problem = simplify(source, {dtype::uint8, source.shape()}, {});
  const tiling_problem tiling{problem, {}, 0, 0};
  const std::vector<walk_step> walk =
      order_tiles(tiling, {{64, 240}, 256}, measure_tile(tiling, {64, 240}));
  EXPECT_EQ(walk.front().axis.extent, 5);
  EXPECT_EQ(walk.front().axis.source_stride, 240);
}

std::vector<tile_walk> walks_of(const layout& source, const tile_extents& tile) {
  const copy_problem problem = simplify(source, {source.dtype(), source.shape()}, {});
  const tiling_problem tiling{problem, {}, 0, 0};
  return rank_walks(tiling, tile, measure_tile(tiling, tile));
}

TEST(gpu_plan, a_transpose_walks_along_its_short_unaligned_rows_first) {
  const auto turned = [](const dims& shape) { return layout{dtype::uint8, shape}.permute({1, 0}); };
  EXPECT_EQ(walks_of(turned({100'000, 1200}), {64, 240}).front().axes, (std::vector{1, 0}));
  EXPECT_EQ(walks_of(turned({3'000'000, 100}), {256, 64}).front().axes, (std::vector{1, 0}));
  EXPECT_EQ(walks_of(turned({1201, 100'000}), {256, 64}).front().axes, (std::vector{0, 1}));
}

TEST(gpu_plan, walks_of_many_axes_are_few_and_each_takes_every_cut_axis_once) {
  const layout reversed = layout{dtype::float32, {2, 3, 2, 3, 2, 3, 2, 3, 2, 3, 2, 3}}.permute(
      {11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0});
  const std::vector<tile_walk> walks = walks_of(reversed, {2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 3});
  EXPECT_EQ(std::ssize(walks), 1 << tuning::most_walk_forks);
  const std::vector cut_axes{1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
  for (const tile_walk& walk : walks) EXPECT_TRUE(std::ranges::is_permutation(walk.axes, cut_axes));
}

TEST(gpu_plan, only_a_dense_source_is_fetched_ahead) {
  const layout wide{dtype::uint8, {4096, 4096}};
  EXPECT_EQ(tiles_for(wide.permute({1, 0}), dtype::uint8).planned().args.fetches_ahead, 1U);
  EXPECT_EQ(tiles_for(wide.slice(1, 0, 64), dtype::uint8).planned().args.fetches_ahead, 0U);
}

TEST(gpu_plan, tables_serve_another_alignment_of_the_source_but_not_of_the_destination) {
  const tile_plan plan = tile_transpose(dtype::float32, {1024, 2048});
  EXPECT_FALSE(plan.at(16, 32, {}).variant.shifts_loads);
  ASSERT_TRUE(plan.suits(4, 0));
  EXPECT_TRUE(plan.at(4, 0, {}).variant.shifts_loads);
  EXPECT_EQ(plan.at(4, 0, {}).args.source_unaligned, 1U);
  EXPECT_FALSE(plan.suits(0, 4));
}

TEST(gpu_plan, a_huge_copy_that_suits_no_tile_takes_a_few_launches) {
  const launch_list launches = launches_of(plan_transpose(dtype::float32, {40'000, 40'000}), 4);
  EXPECT_GE(launches.size(), 9U);  // Each side is three times what one launch reaches.
  EXPECT_LE(launches.size(), 16U);
  for (const launch& next : launches) EXPECT_EQ(next.kernel.family(), kernel_family::transposing);
}

TEST(gpu_plan, multiplying_and_shifting_divides_exactly) {
  dice roll{test::test_seed()};
  constexpr std::int64_t limit = (std::int64_t{1} << 31) - 1;
  for (int i = 0; i < 20'000; ++i) {
    const std::int64_t divisor = roll.between(1, limit >> roll.below(31));
    const kernels::walk_axis axis = encode(walk_step{{.extent = divisor}});
    const std::int64_t last_multiple = limit / divisor * divisor;
    for (const std::int64_t n : {divisor - 1, divisor, last_multiple - 1, last_multiple, limit}) {
      const auto high = static_cast<std::uint64_t>(2 * n) * axis.multiplier >> 32;
      ASSERT_EQ(high >> axis.shift, n / divisor) << divisor;
    }
  }
}

TEST(gpu_plan, every_launch_fits_its_device) {
  EXPECT_TRUE(test::for_all(400, [](dice& roll) -> AssertionResult {
    const test::copy_case c = test::random_case(roll, test::large_cases);
    const device_traits traits{.sm_count = roll.pick({132, 1, 20}),
                               .max_block_threads = roll.pick({1024, 256, 100, 32, 8}),
                               .shared_bytes = roll.pick({49152, 31744, 15360, 4096, 0}),
                               .loads_to_shared = roll.one_in(2)};
    if (c.source.size() == 0) return AssertionSuccess();
    const gpu_plan plan{simplify(c.source, c.destination, c.options), traits, c.source.offset(),
                        c.destination.offset()};
    const auto fits = [&](const launch& kernel) {
      return kernel.threads <= traits.max_block_threads &&
             kernel.shared_bytes <= traits.shared_bytes;
    };
    const std::array operands{address{nullptr, c.source.offset()},
                              address{nullptr, c.destination.offset()}};
    launch_list launches;
    plan.bind({operands, std::array{&c.options}}, launches);
    if (std::ranges::all_of(launches, fits)) return AssertionSuccess();
    return AssertionFailure() << c << '\n' << plan.describe();
  }));
}

TEST(gpu_plan, candidates_cut_at_most_two_axes) {
  EXPECT_TRUE(test::for_all(200, [](dice& roll) -> AssertionResult {
    const test::copy_case c = test::random_case(roll, test::large_cases);
    if (c.source.size() == 0) return AssertionSuccess();
    const copy_problem problem = simplify(c.source, c.destination, c.options);
    int most_cuts = 0;
    for_each_tile_candidate({problem, {}, 0, 0}, {}, [&](const tile_extents& tile, const auto&) {
      int cuts = 0;
      for (std::size_t i = 0; i < tile.size(); ++i) {
        if (tile[i] != 1 && tile[i] != problem.axes[i].extent) ++cuts;
      }
      most_cuts = std::max(most_cuts, cuts);
    });
    return most_cuts <= 2 ? AssertionSuccess() : AssertionFailure() << c;
  }));
}

}  // namespace
}  // namespace restride::detail::gpu
