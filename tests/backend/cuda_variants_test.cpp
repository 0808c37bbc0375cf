#include <set>

#include <gtest/gtest.h>

#include "backend/cuda/kernel_list.hpp"
#include "plan/copy/gpu/variant.hpp"
#include "support/numbers.hpp"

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
    if (gpu::has_vector_variants(operation))
      variants.push_back(gpu::transposing_variant(operation));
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
      if (family == gpu::kernel_family::direct || family == gpu::kernel_family::transposing ||
          family == gpu::kernel_family::tile)
        built.insert(kernel.id.key());
    }
  }
  EXPECT_EQ(asked_for, built);
}

}  // namespace
}  // namespace restride::detail
