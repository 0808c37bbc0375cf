#include <set>

#include <gtest/gtest.h>

#include "backend/cuda/kernel_list.hpp"
#include "plan/copy/gpu/variant.hpp"
#include "plan/random_plans.hpp"

namespace restride::detail {
namespace {

std::vector<element_operation> every_operation() {
  std::vector<element_operation> all;
  const auto add = [&](dtype from, dtype to, const copy_options& options) {
    all.push_back(simplify({from, {1}}, {to, {1}}, options).operation);
  };
  for (std::int64_t size = 1; size <= 64; ++size) add(dtype::opaque(size), dtype::opaque(size), {});
  for (const dtype from : test::numeric_types) {
    for (const dtype to : test::numeric_types) {
      if (!test::can_cast(from, to)) continue;
      add(from, to, {});
      add(from, to, {.scale = {2.0}});
    }
  }
  return all;
}

TEST(cuda_build, holds_exactly_the_variants_that_the_planner_can_ask_for) {
  std::set<std::uint64_t> asked_for;
  for (const element_operation& operation : every_operation()) {
    std::vector<gpu::kernel_variant> variants;
    for (const int lanes : gpu::direct_lanes(operation)) {
      if (lanes != 0) variants.push_back(gpu::direct_variant(operation, lanes));
    }
    if (gpu::has_tile_variant(operation)) variants.push_back(gpu::transposing_variant(operation));
    if (gpu::has_tile_variant(operation)) {
      for (const bool shifts_loads : {false, true}) {
        for (const bool scales_each_lane : {false, true}) {
          variants.push_back(gpu::tile_variant(operation, shifts_loads, scales_each_lane));
        }
      }
    }
    for (const gpu::kernel_variant& variant : variants) asked_for.insert(variant.id().key());
  }
  std::set<std::uint64_t> built;
  for (const auto list : cuda::kernel_lists) {
    for (const cuda::compiled_kernel& kernel : list()) {
      const gpu::kernel_family family = kernel.id.family();
      if (family == gpu::kernel_family::direct || family == gpu::kernel_family::tile ||
          (family == gpu::kernel_family::transposing && kernel.id.variant(gpu::batch_variant) == 0))
        built.insert(kernel.id.key());
    }
  }
  EXPECT_EQ(asked_for, built);
}

TEST(cuda_build, holds_every_kernel_of_random_plans_of_every_kind) {
  std::set<std::uint64_t> built;
  std::set<gpu::kernel_family> unused;
  for (const auto list : cuda::kernel_lists) {
    for (const cuda::compiled_kernel& kernel : list()) {
      built.insert(kernel.id.key());
      unused.insert(kernel.id.family());
    }
  }
  test::dice roll{1};
  for (int i = 0; i < 6000; ++i) {
    const test::random_plan made{roll, {}};
    for (const gpu::launch& next : made.launches) {
      unused.erase(next.kernel.family());
      ASSERT_TRUE(next.kernel.family() == gpu::kernel_family::memcpy ||
                  built.contains(next.kernel.key()))
          << std::hex << next.kernel.key() << '\n'
          << made.plan->describe();
    }
  }
  // These two have no variants.
  EXPECT_EQ(unused, (std::set{gpu::kernel_family::fold_scales, gpu::kernel_family::read}));
}

}  // namespace
}  // namespace restride::detail
