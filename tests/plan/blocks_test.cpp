#include <array>

#include <gtest/gtest.h>

#include "brute_force.hpp"
#include "plan/blocks/block_grid.hpp"
#include "plan/blocks/enclosure.hpp"

namespace restride::plan_test {
namespace {

dims block_between(const layout& written, const layout& read, const dims& chunk = {}) {
  constexpr std::int64_t long_run = 256 << 10;
  return detail::choose_block(
      std::array{detail::block_side{written, long_run, chunk}, detail::block_side{read, long_run}},
      {.most_elements = 1 << 24, .enough_elements = 1 << 20});
}

TEST(Blocks, MakeLongRunsInBothFilesWithinTheLimit) {
  const layout square{dtype::float32, {50'000, 50'000}};
  EXPECT_EQ(block_between(square, square.permute({1, 0})), (dims{4096, 4096}));
  EXPECT_EQ(block_between(square, square), (dims{32, 50'000}));
}

TEST(Blocks, HoldWholeChunks) {
  const layout square{dtype::float32, {50'000, 50'000}};
  const dims block = block_between(square, square.permute({1, 0}), {300, 700});
  EXPECT_EQ(block[0] % 300, 0);
  EXPECT_EQ(block[1] % 700, 0);
  EXPECT_LE(block[0] * block[1], 1 << 24);
}

TEST(Enclosure, LeadsToTheSameElementsThroughItsBox) {
  for (int seed = 0; seed < 5000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    dice random(seed);
    const layout whole{dtype::int32, random.shape(4, 9)};
    if (whole.size() == 0) continue;
    const bool is_reshaped = seed % 2 != 0;
    layout part = whole;
    if (is_reshaped) part = whole.reshape(whole.permute(random.permutation(whole.rank())).shape());
    for (int axis = 0; axis < part.rank(); ++axis) {
      const std::int64_t first = random.between(0, part.extent(axis) - 1);
      part = part.slice(axis, first, random.between(first + 1, part.extent(axis)),
                        random.between(1, 3));
      if (random.between(0, 2) == 0) part = part.flip(axis);
    }
    part = part.permute(random.permutation(part.rank()));

    const auto [box, dense, within] = detail::enclose(whole, part);
    layout cut = whole;
    for (int axis = 0; axis < whole.rank(); ++axis) {
      const std::int64_t last = box.first[axis] + (box.count[axis] - 1) * box.step[axis];
      ASSERT_LT(last, whole.extent(axis));
      cut = cut.slice(axis, box.first[axis], last + 1, box.step[axis]);
    }
    const auto in_whole = all_offsets(cut.shape(), cut.strides(), cut.offset());
    auto found = all_offsets(within.shape(), within.strides(), within.offset());
    for (std::int64_t& offset : found) offset = in_whole.at(offset / 4);
    EXPECT_EQ(found, all_offsets(part.shape(), part.strides(), part.offset()));
    EXPECT_TRUE(is_reshaped || dense.size() == part.size());
  }
}

}  // namespace
}  // namespace restride::plan_test
