// The direct kernel and the transposing kernel, in designs that the planner would offer an H100.
// The cases are small, so that Oclgrind and compute-sanitizer can check every access.

#include <vector>

#include "backend/forced_plan.hpp"
#include "support/devices.hpp"
#include "support/random_case.hpp"

namespace restride::test {
namespace {

using namespace detail::gpu;
using detail::copy_problem;

struct tableless_kernels : device_test {
  void SetUp() override {
    if (s.device().is_cpu()) GTEST_SKIP() << "the CPU back end runs no GPU kernels";
  }

  /// OpenCL on a CPU compiles a kernel again for each block size.
  [[nodiscard]] device_traits traits() const {
    if (s.device().info().is_gpu) return {};
    return {.max_block_threads = 32, .is_cpu = true};
  }

  /// Runs any design that `fits`, and counts those that ran. Without one, it runs the planner's.
  template <class Design>
  copy_function any_design(
      dice& roll, const std::function<bool(const Design&)>& fits = [](auto&) { return true; }) {
    return with_plan([this, &roll, fits](const copy_problem& problem, auto from, auto to) {
      device_traits device = traits();
      if (roll.one_in(2)) device.cache_bytes = 64;  // Large copies have more designs.
      std::vector<rated_design> all = rank_designs(problem, device, from + problem.source_shift,
                                                   to + problem.destination_shift);
      std::erase_if(all, [&](const rated_design& next) {
        const auto* design = std::get_if<Design>(&next.design);
        return design == nullptr || !fits(*design);
      });
      ++cases_run;
      if (all.empty()) return make_gpu_plan(problem, traits(), from, to);
      ++designs_run;
      return make_gpu_plan(problem, traits(), from, to, all[roll.below(std::ssize(all))].design);
    });
  }

  int cases_run = 0;
  int designs_run = 0;
};
INSTANTIATE_TEST_SUITE_P(, tableless_kernels, testing::ValuesIn(device::all()), device_test_name);

std::pair<dtype, dtype> vector_types(dice& roll) {
  if (roll.one_in(2)) {
    const dtype unit = dtype::opaque(roll.pick({1, 2, 2, 4, 8, 16}));
    return {unit, unit};
  }
  return {roll.pick({dtype::uint8, dtype::int16, dtype::float32}),
          roll.pick({dtype::int8, dtype::bfloat16, dtype::float32})};
}

/// A permuted, cropped and flipped source, whose elements are aligned, into rows with no gaps.
copy_case vector_case(dice& roll, bool is_tidy) {
  const auto [from, to] = vector_types(roll);
  dims shape;
  const std::int64_t rank = roll.between(2, 4);
  for (std::int64_t room = 6000; shape.size() < rank; room /= shape[shape.size() - 1]) {
    const std::int64_t extent =
        roll.pick<std::int64_t>({2, 3, 4, 7, 8, 16, 21, 32, 49, 64, 150, 530});
    shape.push_back(std::clamp<std::int64_t>(room, 2, extent));
  }
  layout source{from, shape};
  dims order;
  for (int axis = 0; axis < rank; ++axis) {
    if (!is_tidy && roll.one_in(5)) source = source.slice(axis, 1, shape[axis]);
    if (!is_tidy && roll.one_in(6)) source = source.flip(axis);
    order.push_back(axis);
    std::swap(order[axis], order[static_cast<int>(roll.below(axis + 1))]);
  }
  source = source.permute(order);

  dims padded = source.shape();
  const auto padded_axis = static_cast<int>(roll.below(rank));
  if (!is_tidy && roll.one_in(3)) padded[padded_axis] += roll.between(1, 3);
  const layout destination = layout{to, padded}.slice(padded_axis, 0, source.extent(padded_axis));
  copy_case made{shifted(source, from.size() * roll.below(3)),
                 shifted(destination, to.size() * roll.pick({0, 0, 1, 5}))};
  if (!from.is_opaque() && !roll.one_in(3)) {
    const auto axis = static_cast<int>(roll.below(rank));
    made.options.channel_axis = axis;
    for (std::int64_t i = 0; i < source.extent(axis); ++i) {
      made.options.scale.push_back(0.25 + 0.01 * static_cast<double>(i));
      made.options.bias.push_back(static_cast<double>(i % 50));
    }
  }
  return made;
}

TEST_P(tableless_kernels, the_direct_kernel_is_right_for_any_copy) {
  EXPECT_TRUE(for_all(100, [&](dice& roll) {
    return check_copy(s, random_case(roll, {1, 4'000}), any_design<direct_design>(roll));
  }));
  EXPECT_GT(8 * designs_run, cases_run);
}

TEST_P(tableless_kernels, slots_of_many_lanes_are_right) {
  const auto has_lanes = [](const direct_design& design) { return design.lanes > 1; };
  EXPECT_TRUE(for_all(200, [&](dice& roll) {
    return check_copy(s, vector_case(roll, roll.one_in(3)),
                      any_design<direct_design>(roll, has_lanes));
  }));
  EXPECT_GT(8 * designs_run, cases_run);
}

TEST_P(tableless_kernels, tiles_of_separate_columns_are_right) {
  const auto is_separate = [](const transposing_design& design) { return !design.wraps; };
  EXPECT_TRUE(for_all(250, [&](dice& roll) {
    return check_copy(s, vector_case(roll, roll.one_in(3)),
                      any_design<transposing_design>(roll, is_separate));
  }));
  EXPECT_GT(8 * designs_run, cases_run);
}

TEST_P(tableless_kernels, rows_of_several_axes_are_right) {
  const auto carries = [](const transposing_design& design) {
    return !design.wraps && design.row_axes > 1;
  };
  EXPECT_TRUE(for_all(400, [&](dice& roll) {
    return check_copy(s, vector_case(roll, !roll.one_in(3)),
                      any_design<transposing_design>(roll, carries));
  }));
  EXPECT_GT(16 * designs_run, cases_run);
}

TEST_P(tableless_kernels, tiles_that_are_one_run_of_the_destination_are_right) {
  const auto wraps = [](const transposing_design& design) { return design.wraps; };
  EXPECT_TRUE(for_all(250, [&](dice& roll) {
    return check_copy(s, vector_case(roll, !roll.one_in(3)),
                      any_design<transposing_design>(roll, wraps));
  }));
  EXPECT_GT(8 * designs_run, cases_run);
}

TEST_P(tableless_kernels, a_copy_is_right_over_many_launches) {
  EXPECT_TRUE(for_all(60, [&](dice& roll) {
    const copy_case c = roll.one_in(2) ? random_case(roll, {1, 4'000}) : vector_case(roll, false);
    return check_copy(s, c, with_plan([&](const copy_problem& problem, auto from, auto to) {
                        device_traits few = traits();
                        few.max_launch_items = roll.pick<std::int64_t>({1000, 300});
                        few.shared_bytes = 0;
                        return make_gpu_plan(problem, few, from, to);
                      }));
  }));
}

TEST_P(tableless_kernels, more_axes_than_a_launch_holds_are_right) {
  dims shape;
  dims reversed;
  for (int axis = 17; axis-- > 0;) {
    shape.push_back(2);
    reversed.push_back(axis);
  }
  const layout gaps = layout{dtype::uint8, {1 << 17, 2}}.select(1, 0).reshape(shape);
  EXPECT_TRUE(check_copy(s, {layout{dtype::uint8, shape}.permute(reversed), gaps}));
}

TEST_P(tableless_kernels, a_plan_is_right_at_other_alignments_than_its_own) {
  EXPECT_TRUE(for_all(60, [&](dice& roll) {
    const copy_case c = vector_case(roll, true);
    return check_copy(s, c, with_plan([&](const copy_problem& problem, auto from, auto to) {
                        return make_gpu_plan(problem, traits(), from + roll.pick({0, 1, 16, 32}),
                                             to + roll.pick({0, 2, 16, 64}));
                      }));
  }));
}

}  // namespace
}  // namespace restride::test
