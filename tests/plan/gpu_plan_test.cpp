// The GPU planner's decisions, with no device. tests/backend runs its tables through the kernels.

#include <algorithm>
#include <set>

#include <gtest/gtest.h>
#include <cstring>

#include "plan/copy/gpu/gpu_plan.hpp"
#include "plan/copy/gpu/tile_candidates.hpp"
#include "plan/copy/gpu/tuning.hpp"
#include "plan/copy/gpu/walk_cost.hpp"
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

gpu_plan plan_transpose(dtype type, const dims& shape, const device_traits& traits = {}) {
  return plan_for(layout{type, shape}.permute({1, 0}), type, traits);
}

launch_list launches_of(const gpu_plan& plan) {
  const copy_options none;
  const std::array<address, 2> operands{};
  launch_list launches;
  plan.bind({operands, std::array{&none}}, launches);
  return launches;
}

bool mentions(const gpu_plan& plan, std::string_view words) {
  return plan.describe().find(words) != std::string::npos;
}

TEST(gpu_plan, consecutive_bytes_are_a_memcpy) {
  const gpu_plan plan = plan_for({dtype::int16, {30, 7, 11}}, dtype::int16);
  EXPECT_EQ(plan.memcpy_bytes(), 30 * 7 * 11 * 2);
  EXPECT_TRUE(mentions(plan, "memcpy")) << plan.describe();
}

TEST(gpu_plan, a_small_array_needs_no_tables) {
  const gpu_plan plan = plan_transpose(dtype::float32, {20, 30});
  EXPECT_EQ(plan.planned_kernel().variant.family, kernel_family::plain);
  EXPECT_TRUE(plan.tables.empty());
  EXPECT_TRUE(mentions(plan, "because the array is small")) << plan.describe();
}

TEST(gpu_plan, over_four_billion_elements_take_one_launch_and_small_tables) {
  const gpu_plan plan = plan_transpose(dtype::uint8, {65536, 65537});
  ASSERT_EQ(launches_of(plan).size(), 1U);
  const kernel_launch kernel = plan.kernel_at(0, 0, {});
  EXPECT_EQ(kernel.variant.family, kernel_family::tile);
  EXPECT_EQ(kernel.args.source_end, std::int64_t{65536} * 65537);
  EXPECT_GE(
      kernel.blocks * kernel.args.destination.count * kernel.args.destination.slots_per_run * 16,
      std::int64_t{65536} * 65537);
  EXPECT_LT(plan.tables.size(), 64U << 10);
}

TEST(gpu_plan, a_transpose_is_padded_until_its_gathers_hardly_conflict) {
  for (const dtype type : {dtype::uint8, dtype::float16}) {
    const gpu_plan plan = plan_transpose(type, {4096, 8192});
    EXPECT_TRUE(mentions(plan, "a gather takes 1.0 passes")) << plan.describe();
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
  const auto loads_directly = [](const gpu_plan& plan) {
    return plan.planned_kernel().args.loads_directly != 0;
  };
  EXPECT_TRUE(loads_directly(plan_transpose(dtype::float32, {1001, 2003})));
  EXPECT_FALSE(
      loads_directly(plan_transpose(dtype::float32, {1001, 2003}, {.loads_to_shared = false})));
  EXPECT_FALSE(loads_directly(plan_transpose(dtype::float32, {1024, 2048})));

  const gpu_plan cropped =
      plan_for(layout{dtype::float64, {500, 502}}.slice(1, 1, 501), dtype::float64);
  EXPECT_TRUE(loads_directly(cropped));
  EXPECT_EQ(cropped.planned_kernel().variant.source_size, 8);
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
  EXPECT_EQ(plan_for(wide.permute({1, 0}), dtype::uint8).planned_kernel().args.fetches_ahead, 1U);
  EXPECT_EQ(plan_for(wide.slice(1, 0, 64), dtype::uint8).planned_kernel().args.fetches_ahead, 0U);
}

TEST(gpu_plan, other_alignments_get_a_kernel_that_suits_them) {
  const gpu_plan plan = plan_transpose(dtype::float32, {1024, 2048});
  EXPECT_FALSE(plan.kernel_at(16, 32, {}).variant.shifts_loads);

  const kernel_launch shifted = plan.kernel_at(4, 0, {});
  EXPECT_TRUE(shifted.variant.shifts_loads);
  EXPECT_EQ(shifted.args.source_unaligned, 1U);

  const kernel_launch by_bytes = plan.kernel_at(0, 2, {});
  EXPECT_EQ(by_bytes.variant.family, kernel_family::plain);
  EXPECT_EQ(by_bytes.args.destination_unaligned, 1U);
}

TEST(gpu_plan, launches_of_the_plain_kernel_add_up_to_the_array) {
  const device_traits no_tiles{.max_block_threads = 16, .max_launch_items = 1000};
  const layout source = layout{dtype::uint8, {5, 77, 31}}.permute({2, 0, 1}).flip(1);
  std::int64_t elements = 0;
  for (const launch& kernel : launches_of(plan_for(source, dtype::float32, no_tiles))) {
    kernels::copy_args args{};
    std::memcpy(&args, kernel.arguments.data(), sizeof args);
    EXPECT_LE(args.elements, 1000U);
    EXPECT_LE(kernel.threads, 16);
    elements += args.elements;
  }
  EXPECT_EQ(elements, source.size());
}

TEST(gpu_plan, multiplying_and_shifting_divides_exactly) {
  dice roll{test::test_seed()};
  constexpr std::int64_t limit = (std::int64_t{1} << 31) - 1;
  for (int i = 0; i < 20'000; ++i) {
    const std::int64_t divisor = roll.between(1, limit >> roll.below(31));
    const kernels::walk_axis axis = encode(walk_step{{.extent = divisor}});
    const std::int64_t last_multiple = limit / divisor * divisor;
    for (const std::int64_t n : {divisor - 1, divisor, last_multiple - 1, last_multiple, limit}) {
      const auto high =
          static_cast<std::uint32_t>(static_cast<std::uint64_t>(n) * axis.multiplier >> 32);
      ASSERT_EQ((high + static_cast<std::uint32_t>(n)) >> axis.shift, n / divisor) << divisor;
    }
  }
}

TEST(gpu_plan, every_launch_fits_its_device) {
  EXPECT_TRUE(test::for_all(400, [](dice& roll) -> AssertionResult {
    const test::copy_case c = test::random_case(roll, test::large_cases);
    const device_traits traits{.compute_units = roll.pick({132, 1, 20}),
                               .max_block_threads = roll.pick({1024, 256, 100, 32, 8}),
                               .shared_bytes = roll.pick({49152, 31744, 15360, 4096, 0}),
                               .lanes_can_shuffle = roll.one_in(2),
                               .loads_to_shared = roll.one_in(2)};
    if (c.source.size() == 0) return AssertionSuccess();
    const gpu_plan plan{simplify(c.source, c.destination, c.options), traits, c.source.offset(),
                        c.destination.offset()};
    const kernel_launch& kernel = plan.planned_kernel();
    if (kernel.threads <= traits.max_block_threads && kernel.shared_bytes <= traits.shared_bytes) {
      return AssertionSuccess();
    }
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
