#include "plan/copy/boxes.hpp"

#include <gtest/gtest.h>

#include "brute_force.hpp"

namespace restride::plan_test {
namespace {

TEST(Boxes, FitTheCapacityAndCoverEachIndexOnce) {
  for (int seed = 0; seed < 2000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    dice random(seed);
    const layout space{dtype::uint8, random.shape(4, 9)};
    const dims order = random.permutation(space.rank());
    const dims other = random.permutation(space.rank());
    const std::int64_t capacity = random.between(1, 200);
    const dims chosen = detail::choose_box(space.shape(), order, other, capacity, 4);

    const std::int64_t volume = layout{dtype::uint8, chosen}.size();
    EXPECT_LE(volume, capacity);
    EXPECT_GT(2 * volume, std::min(capacity, space.size()));

    std::vector<int> visits(space.size());
    detail::for_each_box(space.shape(), chosen, order, [&](const detail::box& part) {
      const std::int64_t first = std::inner_product(part.origin.begin(), part.origin.end(),
                                                    space.strides().begin(), std::int64_t{0});
      for (const auto index : all_offsets(part.extents, space.strides(), first)) ++visits.at(index);
    });
    EXPECT_EQ(std::ranges::count(visits, 1), space.size());
  }
}

TEST(Boxes, AreSquareForATranspositionUnlessOneOrderIsFavoured) {
  EXPECT_EQ(detail::choose_box({5000, 5000}, {0, 1}, {1, 0}, 4096, 1), (dims{64, 64}));
  EXPECT_EQ(detail::choose_box({5000, 5000}, {0, 1}, {1, 0}, 4096, 16), (dims{256, 16}));
}

TEST(Boxes, TakeAShortAxisWhole) {
  EXPECT_EQ(detail::choose_box({100000, 3}, {0, 1}, {1, 0}, 4096, 1), (dims{1024, 3}));
}

}  // namespace
}  // namespace restride::plan_test
