// What ordinary calls of mapped copies reach only on unusual devices, or with large arrays.

#include <array>
#include <deque>
#include <numeric>

#include "backend/gpu_device.hpp"
#include "plan/mapped/gpu/mapped_form.hpp"
#include "runtime/submit.hpp"
#include "support/mirror.hpp"
#include "support/property.hpp"

namespace restride::test {
namespace {

using namespace detail;
using i64 = std::int64_t;

RESTRIDE_SUITE_ON_EVERY_DEVICE(kernels_of_mapped_copies);

struct plan_choice {
  i64 limit = i64{1} << 30;  ///< Of the elements in a launch.
  int threads = 256;         ///< In a block.
  bool may_take_units = true;
};

/// Gives the plan's description.
std::string run_chosen(const stream& s, const std::vector<any_const_view>& sources,
                       const any_view& destination, const std::vector<index_map>& maps,
                       std::span<const i64> indices, const plan_choice& choice) {
  const copy_options none;
  std::vector operands{operand(destination)};
  for (const any_const_view& source : sources) operands.push_back(operand(source));
  const std::array options{&none};
  const request call{"mapped", operands, options, std::as_bytes(indices)};
  auto& gpu = dynamic_cast<gpu_device&>(backend_of(s.device()));
  gpu::device_traits traits = gpu.traits();
  traits.max_launch_items = choice.limit;
  traits.max_block_threads = std::min(choice.threads, traits.max_block_threads);
  const mapped_copy copy = map_copy(sources, destination, maps, none, {}, {std::ssize(indices)});
  const fixed_work work{call, [&] {
                          auto plan = choice.may_take_units
                                          ? plan_launches(copy, traits)
                                          : gpu::plan_in_slots_or_rows(copy, traits);
                          gpu.traits_for(*plan);
                          return gpu.load(std::move(plan));
                        }};
  work.submit(s, call);
  return work.describe();
}

void check_limited_launches(const stream& s, int limit, int threads) {
  std::array<i64, 40> indices{};
  for (int i = 0; i < 40; ++i) indices[i] = i * 17 % 40;
  const auto runs = [&](const std::vector<any_const_view>& sources, mirror& to,
                        const std::vector<index_map>& maps, std::span<const i64> list = {}) {
    const int launches = std::stoi(run_chosen(s, sources, to.view(), maps, list, {limit, threads}));
    EXPECT_EQ(launches > 3, limit <= 100) << launches;
    return to.agrees();
  };
  mirror from{s, {dtype::int16, {40, 19}}, 1};
  mirror other{s, {dtype::int16, {40, 4}}, 2};
  mirror gathered{s, {dtype::int16, {40, 19}}, 3, guard};
  mirror scattered{s, {dtype::int16, {40, 19}}, 4, guard};
  mirror joined{s, {dtype::int16, {40, 23}}, 5, guard};
  mirror wrapped{s, {dtype::int16, {80, 19}}, 6, guard};
  for (int i = 0; i < 40; ++i) {
    reference_copy(from.twin().select(0, indices[i]), gathered.twin().select(0, i));
    reference_copy(from.twin().select(0, i), scattered.twin().select(0, indices[i]));
    for (const int row : {(i + 7) % 80, (i + 47) % 80})
      reference_copy(from.twin().select(0, i), wrapped.twin().select(0, row));
  }
  reference_copy(from.twin(), joined.twin().slice(1, 0, 19));
  reference_copy(other.twin(), joined.twin().slice(1, 19, 23));
  EXPECT_TRUE(runs({from.view()}, gathered, {{index_rule::listed}, {}}, indices));
  EXPECT_TRUE(
      runs({from.view()}, scattered, {{.destination_rule = index_rule::listed}, {}}, indices));
  EXPECT_TRUE(runs({from.view(), other.view()}, joined, {{}, {index_rule::joined}}));
  EXPECT_TRUE(runs({from.view()}, wrapped, {{index_rule::wrap, 7}, {}}));
}

TEST_P(kernels_of_mapped_copies, cut_launches_and_small_blocks_give_the_same_bytes) {
  if (s.device().is_cpu()) GTEST_SKIP() << "the CPU back end makes no launches";
  check_limited_launches(s, 100, 256);
  check_limited_launches(s, 10'000, 8);
}

TEST_P(kernels_of_mapped_copies, a_large_number_of_launches_cuts_within_rows) {
  if (s.device().is_cpu()) GTEST_SKIP() << "the CPU back end makes no launches";
  check_limited_launches(s, 8, 256);
}

/// A join, a wrap, a gather or a scatter along one axis of dense arrays.
testing::AssertionResult random_move_is_right(const stream& s, dice& roll, bool may_take_units,
                                              int& in_units) {
  const dtype type = dtype::opaque(roll.pick({1, 2, 4, 8, 16}));
  const dims shape{roll.between(1, 9), roll.between(2, 21), roll.between(1, 70)};
  const int axis = static_cast<int>(roll.below(3));
  const i64 reach = shape[axis];
  const auto with_extent = [&](i64 extent) {
    dims changed = shape;
    changed[axis] = extent;
    return layout{type, changed};
  };
  std::vector<index_map> maps(3);
  index_map& map = maps[axis];
  map = roll.pick<index_map>({{index_rule::joined},
                              {index_rule::wrap, roll.below(reach)},
                              {index_rule::listed},
                              {.destination_rule = index_rule::listed}});
  std::deque<mirror> inputs;
  std::vector<any_const_view> sources;
  std::vector<any_const_view> slices;  // For each index of the destination.
  for (i64 i = map.source_rule == index_rule::joined ? roll.between(2, 7) : 1; i != 0; --i) {
    mirror& next = inputs.emplace_back(s, with_extent(i == 1 ? reach : roll.between(1, 9)), i);
    sources.emplace_back(next.view());
    for (i64 index = 0; index < next.twin().extent(axis); ++index)
      slices.emplace_back(next.twin().select(axis, index));
  }
  std::ranges::rotate(slices, slices.end() - map.before);
  std::vector<i64> list(map.has_list() ? reach : 0);
  std::iota(list.rbegin(), list.rend(), 0);
  if (map.has_list()) std::ranges::reverse(slices);
  mirror to{s, with_extent(std::ssize(slices)), 9, guard};
  for (i64 index = 0; index < std::ssize(slices); ++index)
    reference_copy(slices[index], to.twin().select(axis, index));
  const std::string plan =
      run_chosen(s, sources, to.view(), maps, list, {.may_take_units = may_take_units});
  in_units += plan.find("unit kernel") != std::string::npos ? 1 : 0;
  return to.agrees() << plan;
}

TEST_P(kernels_of_mapped_copies, small_moves_are_right_with_the_unit_kernel_and_without_it) {
  if (s.device().is_cpu()) GTEST_SKIP() << "the CPU back end makes no launches";
  for (const bool may_take_units : {true, false}) {
    int in_units = 0;
    EXPECT_TRUE(for_all(
        200, [&](dice& roll) { return random_move_is_right(s, roll, may_take_units, in_units); }));
    EXPECT_EQ(in_units != 0, may_take_units);
  }
}

TEST_P(kernels_of_mapped_copies, large_images_with_gaps_take_the_row_kernel_at_any_address) {
  const dims shape{301, 300, 3};
  const layout pixels = layout{dtype::uint8, {301, 300, 4}}.slice(2, 0, 3);
  const layout planes = layout{dtype::float32, {3, 301, 300}}.permute({1, 2, 0});
  const copy_options gains{.scale = {0.5, 1, 2}, .channel_axis = 2};
  for (const copy_case& c : {copy_case{{dtype::uint8, shape}, pixels}, {planes, pixels, gains}}) {
    mirror from{s, c.source, 1};
    mirror planned{s, c.destination, 2, guard};
    mirror shifted{s, c.destination, 3, guard + 3};
    const copy_plan plan{s.device(), from.view(), planned.view(), c.options};
    EXPECT_EQ(plan.describe().find("row kernel") == std::string::npos, s.device().is_cpu()) << plan;
    for (mirror* to : {&planned, &shifted}) {
      plan(s, from.view(), to->view());
      reference_copy(from.twin(), to->twin(), c.options);
      EXPECT_TRUE(to->agrees());
    }
  }
}

}  // namespace
}  // namespace restride::test
