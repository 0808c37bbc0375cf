#include "plan/random_plans.hpp"

namespace restride::test {
namespace {

using namespace detail::gpu;

TEST(every_planner, makes_launches_that_fit_the_device_and_name_only_what_exists) {
  EXPECT_TRUE(for_all(1500, [](dice& roll) -> testing::AssertionResult {
    const std::int64_t shared = roll.pick({49152, 31744});
    const device_traits traits{.sm_count = roll.pick({132, 1, 20}),
                               .max_block_threads = roll.pick({1024, 256, 32}),
                               .shared_bytes = shared,
                               .most_shared_bytes = shared,
                               .loads_to_shared = roll.one_in(2)};
    const random_plan made{roll, traits};
    const auto fails = [&](const char* why) {
      return testing::AssertionFailure() << why << '\n' << made.plan->describe();
    };
    if (made.launches.empty()) return fails("there are no launches");
    for (const launch& next : made.launches) {
      if (next.kernel.family() == kernel_family::memcpy) continue;
      if (next.blocks < 1 || next.blocks > INT32_MAX) return fails("the grid");
      if (next.threads < 1 || next.threads > traits.max_block_threads) return fails("the threads");
      if (next.shared_bytes > shared) return fails("shared memory");
      if (next.uses(plan_tables) && made.plan->tables.empty()) return fails("tables");
      if (std::ranges::max(next.pointers) >= std::ssize(made.operands)) return fails("an operand");
    }
    return testing::AssertionSuccess();
  }));
}

}  // namespace
}  // namespace restride::test
