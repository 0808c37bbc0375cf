#include "plan/common/simplify.hpp"

#include <gtest/gtest.h>

#include "brute_force.hpp"

namespace restride::plan_test {
namespace {

using detail::copy_axis;
using detail::copy_problem;
using axis_list = std::vector<copy_axis>;

std::vector<assignment> assignments_asked_for(const request& asked) {
  const auto& [source, destination, options] = asked;
  dims channel_steps = source.shape();
  std::ranges::fill(channel_steps, 0);
  if (options.channel_axis) {
    channel_steps[(*options.channel_axis + source.rank()) % source.rank()] = 1;
  }
  const auto sources = all_offsets(source.shape(), source.strides());
  const auto targets = all_offsets(source.shape(), destination.strides());
  const auto channels = all_offsets(source.shape(), channel_steps);
  const bool is_move =
      source.dtype() == destination.dtype() && options.scale.empty() && options.bias.empty();

  std::vector<assignment> result;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const auto pick = [&](const std::vector<double>& values, double absent) {
      return values.empty() ? absent : values[channels[i] % values.size()];
    };
    const detail::coefficient entry{pick(options.scale, 1.0), pick(options.bias, -0.0)};
    for (std::int64_t byte = 0; byte < (is_move ? source.dtype().size() : 1); ++byte) {
      result.push_back(assign(sources[i] + byte, targets[i] + byte, entry));
    }
    if (!is_move && source.dtype().is_complex()) {
      result.push_back(assign(sources[i] + source.dtype().size() / 2,
                              targets[i] + destination.dtype().size() / 2, {entry.scale, -0.0}));
    }
  }
  std::ranges::sort(result);
  return result;
}

void expect_simplest_form(const copy_problem& problem) {
  for (std::size_t i = 0; i < problem.axes.size(); ++i) {
    const copy_axis& axis = problem.axes[i];
    EXPECT_GT(axis.extent, 1);
    EXPECT_GT(axis.destination_stride, 0);
    EXPECT_GE(axis.channel_stride, 0);
    if (i == 0) continue;
    const copy_axis& inner = problem.axes[i - 1];
    EXPECT_GT(axis.destination_stride, inner.destination_stride);
    const copy_axis continuation{axis.extent, inner.extent * inner.source_stride,
                                 inner.extent * inner.destination_stride,
                                 inner.extent * inner.channel_stride};
    EXPECT_NE(axis, continuation);
  }
}

TEST(Simplify, KeepsEveryAssignmentAndLeavesNothingToSimplify) {
  for (int seed = 0; seed < 4000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    dice random(seed);
    const request asked = random_request(random);
    const copy_problem problem = detail::simplify(asked.source, asked.destination, asked.options);
    EXPECT_EQ(assignments_of(problem, asked.options), assignments_asked_for(asked));
    expect_simplest_form(problem);

    const byte_range read = problem.source_footprint();
    EXPECT_EQ(problem.source_shift + read.begin, asked.source.footprint().begin);
    EXPECT_EQ(problem.source_shift + read.end, asked.source.footprint().end);
  }
}

TEST(Simplify, ANarrowerUnitMovesTheSameBytes) {
  for (int seed = 0; seed < 2000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    dice random(seed);
    const request asked = random_request(random);
    const copy_problem wide = detail::simplify(asked.source, asked.destination, asked.options);
    if (!wide.operation.is_move()) continue;
    for (std::int64_t unit = wide.operation.source.size(); unit >= 1; unit /= 2) {
      const copy_problem narrow = detail::with_narrower_unit(wide, unit);
      EXPECT_EQ(narrow.operation.source, dtype::opaque(unit));
      EXPECT_EQ(assignments_of(narrow), assignments_of(wide));
      expect_simplest_form(narrow);
    }
  }
}

TEST(Simplify, ADenseMoveIsOneAxisOfTheWidestUnit) {
  const layout dense{dtype::uint8, {4, 6, 10}};
  const copy_problem problem = detail::simplify(dense.flip(1), dense.flip(1), {});
  EXPECT_EQ(problem.operation.source, dtype::opaque(16));
  EXPECT_EQ(problem.axes, (axis_list{{15, 16, 16}}));
  EXPECT_EQ(problem.destination_shift, -50);
}

TEST(Simplify, TwelveByteElementsMoveAsThreeWords) {
  const layout rows{dtype::opaque(12), {5, 7}};
  const copy_problem problem = detail::simplify(rows.permute({1, 0}), {rows.dtype(), {7, 5}}, {});
  EXPECT_EQ(problem.operation.source, dtype::opaque(4));
  EXPECT_EQ(problem.axes, (axis_list{{3, 4, 4}, {5, 84, 12}, {7, 12, 60}}));
}

TEST(Simplify, CountsBeyondThirtyTwoBits) {
  const layout rows{dtype::uint8, {65536, 65537}};
  const copy_problem problem =
      detail::simplify(rows.permute({1, 0}), {dtype::uint8, {65537, 65536}}, {});
  EXPECT_EQ(problem.element_count(), 4'295'032'832);
  EXPECT_EQ(problem.source_footprint().end, 4'295'032'832);
}

TEST(Simplify, WorksInFloat64OnlyBesideWideTypes) {
  const auto in_float64 = [](dtype from, dtype to) {
    return detail::simplify({from, {3}}, {to, {3}}, {.scale = {2.0}}).operation.affine_in_float64;
  };
  EXPECT_FALSE(in_float64(dtype::int16, dtype::float32));
  EXPECT_FALSE(in_float64(dtype::complex64, dtype::complex64));
  EXPECT_TRUE(in_float64(dtype::uint32, dtype::float16));
  EXPECT_TRUE(in_float64(dtype::uint8, dtype::int64));
  EXPECT_TRUE(in_float64(dtype::float32, dtype::complex128));
}

}  // namespace
}  // namespace restride::plan_test
