#include "plan/common/neighbours.hpp"

#include <set>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "brute_force.hpp"
#include "plan/common/overlap.hpp"

namespace restride::plan_test {
namespace {

using pair_set = std::set<std::pair<std::size_t, std::size_t>>;

/// The layouts' offsets count from one byte. Every third is a source.
pair_set suspects(const std::vector<layout>& layouts) {
  std::vector<detail::placed_view> views;
  views.reserve(layouts.size());
  for (const layout& next : layouts)
    views.push_back({&next, 0, next.offset(), views.size() % 3 != 0});
  pair_set found;
  detail::for_each_suspect_pair(
      views, [&](std::size_t a, std::size_t b) { found.insert(std::minmax(a, b)); });
  return found;
}

layout random_slice(dice& random, layout whole) {
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const std::int64_t begin = random.between(0, whole.extent(axis) - 1);
    const std::int64_t end =
        axis == 0 ? whole.extent(axis)
                  : random.between(begin + 1, std::min(begin + 3, whole.extent(axis)));
    whole = whole.slice(axis, begin, end, random.between(1, 2));
    if (random.between(0, 3) == 0) whole = whole.flip(axis);
  }
  return whole;
}

TEST(Neighbours, IncludeEveryPairThatOverlaps) {
  std::size_t overlaps = 0;
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    dice random(seed);
    // Two ways to cut the same bytes, so that some slices wrap round the other's rows.
    const std::vector<layout> wholes{{dtype::int16, {9, 6, 20}},
                                     {dtype::int16, {18, seed % 2 == 0 ? 60 : 45}}};
    std::vector<layout> layouts;
    layouts.reserve(80);
    for (int i = 0; i < 80; ++i)
      layouts.push_back(random_slice(random, wholes[random.between(0, 1)]));
    const pair_set found = suspects(layouts);
    for (std::size_t a = 0; a < layouts.size(); ++a) {
      for (std::size_t b = a + 1; b < layouts.size(); ++b) {
        if ((a % 3 == 0 && b % 3 == 0) ||
            !detail::may_overlap(layouts[a], layouts[b], layouts[b].offset() - layouts[a].offset()))
          continue;
        ++overlaps;
        EXPECT_TRUE(found.contains({a, b})) << "seed " << seed;
      }
    }
  }
  EXPECT_GT(overlaps, 10'000U);
}

TEST(Neighbours, OfTheSlicesOfOneArrayAreFew) {
  const layout whole{dtype::float32, {60, 70, 80}};
  std::vector<std::vector<layout>> cuts(4);
  for (int i = 0; i < 4000; ++i) {
    cuts[0].push_back(whole.reshape({60, -1}).select(1, i));
    cuts[1].push_back(whole.select(2, i % 80).select(1, i / 80).flip(0));
    cuts[2].push_back(whole.select(2, i % 80).select(0, i / 80));
    cuts[3].push_back(whole.reshape({-1, 4200}).select(1, i).slice(0, 0, 80, 1 + i % 3));
  }
  for (const auto& cut : cuts) EXPECT_LT(suspects(cut).size(), 4 * cut.size());
}

}  // namespace
}  // namespace restride::plan_test
