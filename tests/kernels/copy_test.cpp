// The kernels on plans made with an H100's traits, whatever device runs them. The cases are small,
// so that Oclgrind and compute-sanitizer can check every access.

#include <vector>

#include "backend/forced_plan.hpp"
#include "plan/copy/gpu/walk_cost.hpp"
#include "support/devices.hpp"
#include "support/random_case.hpp"

namespace restride::test {
namespace {

using namespace detail::gpu;
using detail::copy_problem;

struct kernels : device_test {
  void SetUp() override {
    if (s.device().is_cpu()) GTEST_SKIP() << "the CPU back end runs no GPU kernels";
  }

  /// Runs the tile that `pick` takes from the candidates, however small the array.
  [[nodiscard]] copy_function tiled(const std::function<std::int64_t(std::int64_t)>& pick) const {
    return with_plan([pick](const copy_problem& problem, auto from, auto to) {
      device_traits traits;
      traits.loads_to_shared = pick(4) != 0;
      const tiling_problem tiling{problem, traits, from + problem.source_shift,
                                  to + problem.destination_shift};
      const std::vector<tile_choice> tiles = rank_tiles(tiling, traits);
      if (tiles.empty()) return make_gpu_plan(problem, traits, from, to);
      tile_choice choice = tiles[pick(std::ssize(tiles))];
      choice.threads = static_cast<int>(pick(2) == 0 ? choice.threads : 32 + 32 * pick(4));
      const tile_geometry geometry = measure_tile(tiling, choice.extents);
      choice.walk = pick(std::ssize(rank_walks(tiling, choice.extents, geometry)));
      return make_gpu_plan(problem, traits, from, to, choice);
    });
  }

  /// Runs this very tile, and fails if the planner will not.
  [[nodiscard]] copy_function with_tile(const tile_extents& tile) const {
    return with_plan([tile](const copy_problem& problem, auto from, auto to) {
      const device_traits traits;
      auto plan = make_gpu_plan(problem, traits, from, to, tile_choice{tile, 64});
      EXPECT_NE(plan->tiles(), nullptr) << plan->describe();
      return plan;
    });
  }
};
INSTANTIATE_TEST_SUITE_P(, kernels, testing::ValuesIn(device::all()), device_test_name);

copy_case transpose(dtype from, dtype to, std::int64_t rows, std::int64_t columns) {
  return {layout{from, {rows, columns}}.permute({1, 0}), layout{to, {columns, rows}}};
}

TEST_P(kernels, moves_of_every_unit_are_right_at_all_four_kinds_of_edge) {
  for (const std::int64_t size : {1, 2, 4, 8, 16}) {
    const dtype unit = dtype::opaque(size);
    EXPECT_TRUE(check_copy(s, transpose(unit, unit, 48, 80), with_tile({32, 32})));
    copy_case unaligned = transpose(unit, unit, 45, 71);
    unaligned = {shifted(unaligned.source, 3), shifted(unaligned.destination, 5)};
    EXPECT_TRUE(check_copy(s, unaligned, with_tile({32, 32})));
  }
}

TEST_P(kernels, conversions_are_right_at_all_four_kinds_of_edge) {
  const std::vector<std::pair<dtype, dtype>> casts{
      {dtype::uint8, dtype::float16}, {dtype::float32, dtype::int8},
      {dtype::float16, dtype::uint8}, {dtype::int8, dtype::uint8},
      {dtype::int16, dtype::float64}, {dtype::int64, dtype::bfloat16}};
  for (const auto& [from, to] : casts) {
    EXPECT_TRUE(check_copy(s, transpose(from, to, 45, 71), with_tile({32, 32})));
    for (const int axis : {0, 1}) {
      copy_case scaled = transpose(from, to, 45, 71);
      scaled.options.channel_axis = axis;
      for (std::int64_t i = 0; i < scaled.destination.extent(axis); ++i) {
        scaled.options.scale.push_back(0.25 + 0.01 * static_cast<double>(i));
        scaled.options.bias.push_back(static_cast<double>(i));
      }
      EXPECT_TRUE(check_copy(s, scaled, with_tile({32, 32})));
    }
  }
}

TEST_P(kernels, overlapping_tiles_hand_over_at_every_alignment) {
  // Odd rows take every alignment in turn. The last tile is full, or holds one new element.
  for (const std::int64_t rows : {256 + 2 * 224 + 1, 256 + 224 + 111}) {
    EXPECT_TRUE(
        check_copy(s, transpose(dtype::uint8, dtype::uint8, rows, 35), with_tile({256, 32})));
  }
  const copy_case full = transpose(dtype::float32, dtype::float32, 64 + 56, 9);
  EXPECT_TRUE(check_copy(s, {full.source, shifted(full.destination, 3)}, with_tile({64, 8})));
}

TEST_P(kernels, tiles_borrow_the_first_sector_of_a_long_index) {
  // The destination's innermost axes are 7, 19 and 5 long, and the source's is another.
  for (const dtype type : {dtype::uint8, dtype::float32}) {
    const layout source = layout{type, {5, 7, 19, 37}}.permute({3, 0, 2, 1});
    for (const std::int64_t indices : {1, 2}) {
      for (const layout& from : {source, source.flip(1), shifted(source, 1)}) {
        EXPECT_TRUE(check_copy(s, {from, {type, from.shape()}}, with_tile({7, 19, indices, 16})));
      }
    }
  }
}

TEST_P(kernels, rows_that_touch_in_the_source_may_be_staged_apart) {
  const layout source = layout{dtype::float32, {3, 7, 301}}.permute({1, 0, 2});
  for (const layout& from : {source, source.flip(0), source.flip(2)}) {
    EXPECT_TRUE(check_copy(s, {from, {dtype::uint8, from.shape()}}, with_tile({301, 2, 5})));
  }
}

TEST_P(kernels, a_plan_is_right_at_other_alignments_than_its_own) {
  for (const std::int64_t columns : {64, 71}) {
    for (const dtype to : {dtype::int16, dtype::float32}) {
      const copy_case planned = transpose(dtype::int16, to, 48, columns);
      for (const std::int64_t shift : {1, 2, 14}) {
        EXPECT_TRUE(check_copy(s, {shifted(planned.source, shift), planned.destination},
                               with_plan([&](const copy_problem& problem, auto from, auto at) {
                                 return make_gpu_plan(problem, device_traits{}, from - shift, at,
                                                      tile_choice{{32, 32}, 64});
                               })));
      }
    }
  }
}

TEST_P(kernels, any_candidate_tile_in_any_order_is_right) {
  EXPECT_TRUE(for_all(150, [&](dice& roll) {
    const copy_case c = random_case(roll, {2'000, 40'000});
    return check_copy(s, c, tiled([&](std::int64_t count) { return roll.below(count); }));
  }));
}

TEST_P(kernels, the_planners_own_choice_is_right) {
  const auto planned = with_plan([&](const copy_problem& problem, auto from, auto to) {
    return make_gpu_plan(problem, device_traits{}, from, to);
  });
  EXPECT_TRUE(check_copy(s, transpose(dtype::float32, dtype::float32, 131, 257), planned));
  const layout rgb = layout{dtype::uint8, {101, 113, 4}}.slice(2, 0, 3).flip(2).permute({2, 0, 1});
  EXPECT_TRUE(check_copy(s, {rgb, {dtype::float16, rgb.shape()}, {.scale = {1 / 255.0}}}, planned));
}

TEST_P(kernels, a_measured_plan_is_right_and_says_how_it_was_chosen) {
  // Shorter copies are not timed.
  copy_case c =
      transpose(dtype::float32, dtype::float32, 131 * s.device().info().compute_units, 771);
  c = {c.source.flip(0), shifted(c.destination, 4).flip(0)};
  if (s.device().info().name.find("Oclgrind") != std::string::npos)
    GTEST_SKIP() << "a simulator is too slow to time";
  EXPECT_TRUE(check_copy(s, c, [&](auto&, const auto& source, const auto& destination, auto&) {
    const copy_plan plan{s.device(), source, destination, {}, plan_effort::measure};
    EXPECT_NE(plan.describe().find("chosen by timing"), std::string::npos) << plan;
    plan(s, source, destination);
  }));
}

}  // namespace
}  // namespace restride::test
