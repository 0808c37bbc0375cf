#include "plan/common/overlap.hpp"

#include <set>

#include <gtest/gtest.h>

#include "brute_force.hpp"

namespace restride::plan_test {
namespace {

/// For layouts whose offsets count from the same byte.
bool overlap(const layout& a, const layout& b) {
  return detail::may_overlap(a, b, b.offset() - a.offset());
}

std::set<std::int64_t> bytes_of(const layout& elements) {
  const layout bytes = elements.components(dtype::uint8);
  const auto offsets = all_offsets(bytes.shape(), bytes.strides(), bytes.offset());
  return {offsets.begin(), offsets.end()};
}

layout random_strides(dice& random) {
  const dims shape = random.shape(4, 4);
  dims strides = shape;
  for (std::int64_t& stride : strides) stride = random.between(-60, 60);
  return {dtype::opaque(random.between(1, 4)), shape, strides, random.between(-40, 40)};
}

/// Counts how often each answer was right, so that a test knows it has seen both.
struct tally {
  void expect(bool answer, bool truth, int seed) {
    EXPECT_EQ(answer, truth) << "seed " << seed;
    ++(truth ? yes : no);
  }
  void expect_both_were_common() const { EXPECT_GT(std::min(yes, no), (yes + no) / 10); }

  int yes = 0;
  int no = 0;
};

TEST(Overlap, AgreesWithListingTheBytesForAnySmallStrides) {
  tally answers;
  for (int seed = 0; seed < 10000 && !HasFailure(); ++seed) {
    dice random(seed);
    const layout a = random_strides(random);
    const layout b = random_strides(random);
    const auto in_a = bytes_of(a);
    const bool shared =
        std::ranges::any_of(bytes_of(b), [&](auto at) { return in_a.contains(at); });
    answers.expect(overlap(a, b), shared, seed);
  }
  answers.expect_both_were_common();
}

TEST(Overlap, WithItselfAgreesWithListingTheBytes) {
  tally answers;
  for (int seed = 0; seed < 10000 && !HasFailure(); ++seed) {
    dice random(seed);
    const layout a = random_strides(random);
    answers.expect(detail::may_overlap_itself(a),
                   std::ssize(bytes_of(a)) < a.size() * a.dtype().size(), seed);
  }
  answers.expect_both_were_common();
}

struct progression {
  std::int64_t begin;
  std::int64_t end;
  std::int64_t step;
};

progression random_progression(dice& random, std::int64_t extent, bool whole) {
  if (whole) return {0, extent, 1};
  const std::int64_t begin = random.between(0, random.one_in(4) ? extent - 1 : extent / 8);
  return {begin, random.between(begin + 1, extent), random.between(1, 12)};
}

bool meet(const progression& a, const progression& b) {
  const std::int64_t first = std::max(a.begin, b.begin);
  const std::int64_t last = std::min({a.end, b.end, first + a.step * b.step});
  for (std::int64_t i = first; i < last; ++i) {
    if ((i - a.begin) % a.step == 0 && (i - b.begin) % b.step == 0) return true;
  }
  return false;
}

// Slices of one array meet exactly if they meet on every axis, which needs no list of elements.
TEST(Overlap, IsExactForSlicesOfHugeArrays) {
  tally answers;
  for (int seed = 0; seed < 20000 && !HasFailure(); ++seed) {
    dice random(seed);
    const auto rank = static_cast<int>(random.between(1, random.one_in(4) ? 28 : 5));
    dims shape;
    for (int i = 0; i < rank; ++i) shape.push_back(random.between(1, std::int64_t{1} << 56 / rank));
    layout a{dtype::opaque(random.between(1, 16)), shape};
    layout b = a;
    bool shared = true;
    for (int axis = 0; axis < rank; ++axis) {
      const auto in_a = random_progression(random, shape[axis], random.between(1, rank) > 3);
      const auto in_b = random_progression(random, shape[axis], random.between(1, rank) > 3);
      shared = shared && meet(in_a, in_b);
      a = a.slice(axis, in_a.begin, in_a.end, in_a.step);
      b = b.slice(axis, in_b.begin, in_b.end, in_b.step);
      if (random.one_in(3)) b = b.flip(axis);
    }
    b = b.permute(random.permutation(rank));
    answers.expect(overlap(a, b), shared, seed);
    EXPECT_FALSE(detail::may_overlap_itself(b)) << "seed " << seed;
  }
  answers.expect_both_were_common();
}

TEST(Overlap, OppositeHaloFacesAreDisjoint) {
  constexpr std::int64_t side = 1'000'002;
  const layout grid{dtype::float32, {side, side, side}};
  for (int axis = 0; axis < 3; ++axis) {
    EXPECT_FALSE(overlap(grid.slice(axis, 1, 2), grid.slice(axis, side - 1, side)));
    EXPECT_TRUE(overlap(grid.select(axis, 1), grid.select((axis + 1) % 3, side - 1)));
  }
}

TEST(Overlap, RealAndImaginaryPartsAreDisjoint) {
  const layout whole{dtype::complex64, {1 << 20, 1 << 20}};
  const layout parts = whole.components(dtype::float32);
  EXPECT_FALSE(overlap(parts.select(2, 0), parts.select(2, 1).permute({1, 0})));
  EXPECT_TRUE(overlap(whole, parts.select(2, 1)));
}

TEST(Overlap, NothingOverlapsAnEmptyView) {
  const layout empty{dtype::uint8, {0, 4}, {0, 0}};
  EXPECT_FALSE(overlap(empty, {dtype::uint8, {4}}));
  EXPECT_FALSE(detail::may_overlap_itself(empty));
}

TEST(Overlap, WhatTheSearchCannotDecideIsAnOverlap) {
  // The 2^30 sums of these strides lie too thinly to hit a byte picked at random, but only trying
  // a great many of them can show it.
  dice random{1};
  dims shape;
  dims strides;
  for (int i = 0; i < 30; ++i) {
    shape.push_back(2);
    strides.push_back(random.between(std::int64_t{1} << 55, std::int64_t{1} << 56));
  }
  const layout sums{dtype::uint8, shape, strides};
  EXPECT_TRUE(detail::may_overlap(sums, {dtype::uint8, {}}, sums.footprint().end / 2));
}

}  // namespace
}  // namespace restride::plan_test
