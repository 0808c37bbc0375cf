#include "plan/copy/split_copy.hpp"

#include <map>

#include <gtest/gtest.h>

#include "brute_force.hpp"
#include "plan/common/simplify.hpp"

namespace restride::plan_test {
namespace {

using detail::copy_axis;
using detail::copy_problem;
using detail::side;

/// Follows each element of a box through the buffer.
void trace_box(const copy_problem& problem, const detail::box& part, side plain,
               std::vector<assignment>& traced) {
  const detail::split_copy halves = detail::split(problem, part, plain);
  std::map<std::int64_t, assignment> buffer;
  for (const assignment& in : assignments_of(halves.pack, numbered_channels())) {
    const std::int64_t at = halves.buffer_origin + in.destination;
    ASSERT_TRUE(at >= 0 && at < halves.buffer_bytes);
    buffer[at] = in;
  }
  const bool pack_converts = !halves.pack.operation.is_move();
  const std::int64_t element = detail::buffered_size(problem.operation);
  for (const assignment& out : assignments_of(halves.unpack, numbered_channels())) {
    const std::int64_t at = halves.buffer_origin + out.source;
    if (pack_converts && at % element != 0) continue;  // The later bytes of a converted element.
    const assignment& in = buffer.at(at);
    assignment whole = pack_converts ? in : out;
    whole.source = problem.source_shift + in.source +
                   detail::offset_of(problem, part.origin, &copy_axis::source_stride);
    whole.destination = problem.destination_shift + out.destination +
                        detail::offset_of(problem, part.origin, &copy_axis::destination_stride);
    traced.push_back(whole);
  }
}

TEST(SplitCopy, BoxByBoxMakesTheSameAssignmentsWithTheSameChannels) {
  for (int seed = 0; seed < 3000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    dice random(seed);
    const request asked = random_request(random);
    const copy_problem problem = detail::simplify(asked.source, asked.destination, asked.options);
    const side plain = random.one_in(2) ? side::source : side::destination;
    const dims extents = detail::extents_of(problem);
    dims box_extents = extents;
    for (std::int64_t& extent : box_extents) extent = random.between(1, extent);

    std::vector<assignment> traced;
    detail::for_each_box(extents, box_extents, random.permutation(extents.size()),
                         [&](const detail::box& part) { trace_box(problem, part, plain, traced); });
    std::ranges::sort(traced);
    EXPECT_EQ(traced, assignments_of(problem, numbered_channels()));
  }
}

detail::split_copy split_whole(const layout& source, dtype to, side plain) {
  const copy_problem problem = detail::simplify(source, {to, source.shape()}, {});
  detail::box whole{detail::extents_of(problem), detail::extents_of(problem)};
  std::ranges::fill(whole.origin, 0);
  return detail::split(problem, whole, plain);
}

TEST(SplitCopy, ThePlainSideMovesOneRunAndTheOtherPermutes) {
  const layout turned = layout{dtype::float32, {40, 50, 3}}.flip(2).permute({2, 0, 1});
  const auto upload = split_whole(turned, dtype::int32, side::source);
  EXPECT_TRUE(upload.pack.is_one_run());
  EXPECT_FALSE(upload.unpack.is_one_run());
  const auto download = split_whole(turned, dtype::int32, side::destination);
  EXPECT_FALSE(download.pack.is_one_run());
  EXPECT_TRUE(download.unpack.is_one_run());
}

TEST(SplitCopy, TheBufferHoldsTheNarrowerType) {
  for (const side plain : {side::source, side::destination}) {
    EXPECT_EQ(split_whole({dtype::uint8, {100}}, dtype::float64, plain).buffer_bytes, 100);
    EXPECT_EQ(split_whole({dtype::float64, {100}}, dtype::float16, plain).buffer_bytes, 200);
  }
}

TEST(SplitCopy, RepeatedElementsAreBufferedOnce) {
  const layout rows = layout{dtype::float32, {7}}.broadcast({1000, 7});
  EXPECT_EQ(split_whole(rows, dtype::float32, side::source).buffer_bytes, 28);
}

}  // namespace
}  // namespace restride::plan_test
