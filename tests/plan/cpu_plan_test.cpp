#include <restride/layout.hpp>

#include "plan/copy/cpu/cpu_plan.hpp"
#include "support/random_case.hpp"

namespace restride::test {
namespace {

using namespace detail::cpu;

cpu_plan plan_for(const layout& source) {
  return plan_cpu_copy(detail::simplify(source, {source.dtype(), source.shape()}, {}), {});
}

TEST(cpu_plan, each_kind_of_copy_gets_its_vector_path) {
  const layout image{dtype::uint8, {1080, 1920, 3}};
  const layout volume{dtype::float32, {100, 200, 40}};
  EXPECT_EQ(plan_for(image.slice(1, 100, 1900)).gather, gather_kind::none);
  EXPECT_EQ(plan_for(image.permute({2, 0, 1})).gather, gather_kind::shuffle);
  EXPECT_EQ(plan_for(image.flip(2)).gather, gather_kind::shuffle);
  EXPECT_EQ(plan_for(volume.permute({2, 1, 0})).gather, gather_kind::transpose);
  EXPECT_EQ(plan_for(volume.flip(2).permute({2, 1, 0})).gather, gather_kind::transpose);
  EXPECT_EQ(plan_for(volume.permute({1, 0, 2})).gather, gather_kind::runs);
  EXPECT_EQ(plan_for(layout{dtype::float32, {5, 9000}}.permute({1, 0})).gather,
            gather_kind::transpose);
}

TEST(cpu_plan, images_are_cast_on_the_side_that_saves_work) {
  const auto stage = [](const layout& source, dtype to) {
    return plan_cpu_copy(detail::simplify(source, {to, source.shape()}, {}), {}).cast;
  };
  EXPECT_EQ(stage(layout{dtype::uint8, {9000, 3}}.permute({1, 0}), dtype::float16),
            cast_stage::picking);
  EXPECT_EQ(stage(layout{dtype::float32, {3, 9000}}.permute({1, 0}), dtype::uint8),
            cast_stage::planes_first);
  EXPECT_EQ(stage(layout{dtype::uint8, {3, 9000}}.permute({1, 0}), dtype::float32),
            cast_stage::after_gather);
}

TEST(cpu_plan, short_axes_join_into_long_rows_and_columns) {
  const cpu_plan plan =
      plan_for(layout{dtype::float32, {4, 4, 4, 4, 4, 4, 4, 4}}.permute({7, 6, 5, 4, 3, 2, 1, 0}));
  EXPECT_EQ(plan.step_count, 256);
  EXPECT_EQ(plan.row_count, 256);
}

TEST(cpu_plan, pixels_of_three_bytes_are_transposed_whole) {
  const cpu_plan plan = plan_for(layout{dtype::uint8, {1080, 1920, 3}}.permute({1, 0, 2}));
  EXPECT_EQ(plan.gather, gather_kind::transpose);
  EXPECT_EQ(plan.cell_source_bytes(), 3);
}

TEST(cpu_plan, rows_follow_the_source_across_small_gaps) {
  const cpu_plan plan =
      plan_for(layout{dtype::float32, {900, 14, 22}}.slice(2, 0, 20).permute({2, 1, 0}));
  EXPECT_EQ(plan.segment_rows, 20);
  EXPECT_EQ(plan.row_count, 14 * 20);
}

TEST(cpu_plan, the_span_between_steps_is_prefetched_only_if_a_tile_uses_most_of_it) {
  const auto joined_bytes = [](std::int64_t rows) {
    return plan_for(layout{dtype::uint8, {2000, rows, 40}}.flip(2).permute({1, 0, 2}))
        .near_step_bytes;
  };
  EXPECT_EQ(joined_bytes(50), 50 * 40);
  EXPECT_EQ(joined_bytes(5000), 0);
}

TEST(cpu_plan, only_destinations_beyond_the_cache_are_streamed) {
  EXPECT_FALSE(plan_for({dtype::uint8, {4 << 20}}).streams);
  EXPECT_TRUE(plan_for({dtype::uint8, {64 << 20}}).streams);
}

TEST(cpu_plan, registers_are_streamed_only_to_rows_that_share_an_alignment) {
  const auto transposed = [](const dims& shape) {
    return plan_for(layout{dtype::float32, shape}.permute({1, 0}));
  };
  EXPECT_TRUE(transposed({4800, 5001}).streams_from_registers);
  EXPECT_FALSE(transposed({4801, 5001}).streams_from_registers);
}

TEST(cpu_plan, tiles_are_narrowed_only_beyond_the_cache_and_where_rows_are_worth_cutting) {
  const auto is_narrowed = [](const dims& shape) {
    const layout source = layout{dtype::float32, shape}.permute({1, 0});
    const auto problem = detail::simplify(source, {source.dtype(), source.shape()}, {});
    return plan_cpu_copy(problem, {.prefers_narrow_tiles = true}).tile_steps <
           plan_for(source).tile_steps;
  };
  EXPECT_TRUE(is_narrowed({4096, 4096}));
  EXPECT_TRUE(is_narrowed({128, 65536}));
  EXPECT_FALSE(is_narrowed({1024, 1024}));
  EXPECT_FALSE(is_narrowed({127, 65536}));
}

TEST(cpu_plan, tiles_stay_small_and_account_for_every_element_of_huge_arrays) {
  EXPECT_TRUE(for_all(500, [](dice& roll) {
    const dtype type = roll.pick({dtype::uint8, dtype::float32, dtype::complex128});
    const dims shape = random_shape(roll, std::int64_t{1} << roll.between(4, 36));
    const auto problem = detail::simplify(random_layout(roll, type, shape, side::source),
                                          random_layout(roll, type, shape, side::destination), {});
    const cpu_plan plan = plan_cpu_copy(problem, {.prefers_narrow_tiles = roll.below(2) == 0});
    const std::int64_t elements =
        plan.cell_elements * plan.step_count * plan.row_count * count_of(plan.outer);
    const std::int64_t tile_bytes = plan.tile_steps * plan.tile_rows * plan.cell_source_bytes();
    return testing::AssertionResult{elements == problem.element_count() && tile_bytes <= 1 << 20}
           << describe(problem) << ": " << describe(plan);
  }));
}

TEST(places, a_list_from_any_start_matches_each_place_found_alone) {
  EXPECT_TRUE(for_all(500, [](dice& roll) {
    std::vector<detail::copy_axis> axes(roll.between(1, 6));
    for (auto& axis : axes) {
      axis = {roll.between(1, 6), roll.between(-999, 999), roll.between(1, 999), roll.below(3)};
    }
    const std::int64_t first = roll.below(count_of(axes));
    std::vector<place> places(roll.between(1, count_of(axes) - first));
    list_places(axes, first, places);
    for (std::int64_t i = 0; i < std::ssize(places); ++i) {
      const place error = places[i] - place_of(axes, first + i);
      if (error.source != 0 || error.destination != 0 || error.channel != 0) {
        return testing::AssertionFailure() << "place " << i << " from " << first;
      }
    }
    return testing::AssertionSuccess();
  }));
}

TEST(shuffle_table, one_of_three_byte_channels_takes_three_windows) {
  const shuffle_table table = make_shuffle_table(std::vector{place{}}, 1, 3);
  ASSERT_EQ(table.steps, 16);
  ASSERT_EQ(table.windows_per_vector, 3);
  for (int byte = 0; byte < window_bytes; ++byte) {
    const shuffle_window& window = table.windows[byte / 6];
    EXPECT_EQ(window.source + window.picks[byte], 3 * byte);
  }
}

}  // namespace
}  // namespace restride::test
