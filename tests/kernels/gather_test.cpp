#include <array>
#include <numeric>

#include "backend/gpu_device.hpp"
#include "plan/gather/indexed_copy.hpp"
#include "runtime/submit.hpp"
#include "support/mirror.hpp"

namespace restride::test {
namespace {

using namespace detail;

RESTRIDE_SUITE_ON_EVERY_DEVICE(kernels_of_gathers);

TEST_P(kernels_of_gathers, more_elements_than_one_launch_can_number_take_several) {
  if (s.device().is_cpu()) GTEST_SKIP() << "the CPU back end makes no launches";
  std::array<std::int64_t, 40> indices{};
  for (int i = 0; i < 40; ++i) indices[i] = i * 17 % 40;
  for (const std::int64_t limit : {8, 100}) {
    mirror from{s, {dtype::int32, {40, 9}}, 1};
    mirror to{s, {dtype::int32, {40, 9}}, 2, guard};
    const copy_options none;
    const indexed_copy rows{
        .slice = place_copy(from.view().select(0, 0), to.view().select(0, 0), none),
        .count = 40,
        .extent = 40,
        .source_stride = 36,
        .destination_stride = 36,
        .walk_stride = 36};
    const std::array operands{operand(from.view()), operand(to.view())};
    const std::array options{&none};
    const request call{"gather", operands, options, std::as_bytes(std::span{indices})};
    const fixed_work work{
        call, [&] {
          auto plan = plan_launches(rows, {.max_launch_items = limit});
          EXPECT_GT(std::stoi(plan->describe()), 3) << plan->describe();
          return dynamic_cast<gpu_device&>(backend_of(s.device())).load(std::move(plan));
        }};
    work.submit(s, call);
    for (int i = 0; i < 40; ++i)
      reference_copy(from.twin().select(0, indices[i]), to.twin().select(0, i), none);
    EXPECT_TRUE(to.agrees());
  }
}

}  // namespace
}  // namespace restride::test
