// The CPU's copy on every SIMD target, made to stream and prefetch at sizes that are quick to
// check.

#include "backend/cpu/tiled_copy.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cmath>

#include "backend/cpu/runnable_targets.hpp"
#include "backend/cpu/staged_casts.hpp"
#include "plan/common/simplify.hpp"
#include "support/random_case.hpp"
#include "support/test_data.hpp"

namespace restride::test {
namespace {

namespace cpu = detail::cpu;

template <bool InNarrowTiles>
void copy_as_if_large(const stream& /*s*/, const any_const_view& from, const any_view& to,
                      const copy_options& options) {
  if (to.size() == 0) return;
  cpu::tiled_copy{
      detail::simplify(from.layout(), to.layout(), options),
      {.streaming_bytes = 0, .prefetching_bytes = 0, .prefers_narrow_tiles = InNarrowTiles}}
      .run(detail::first_element(from), detail::first_element(to), options);
}

testing::AssertionResult check_as_if_large(const stream& s, const copy_case& job) {
  auto wide = check_copy(s, job, copy_as_if_large<false>);
  return wide ? check_copy(s, job, copy_as_if_large<true>) : wide;
}

struct on_each_target : testing::TestWithParam<std::int64_t> {
  void SetUp() override {
    hwy::SetSupportedTargetsForTest(GetParam());
    ASSERT_STREQ(cpu::best_move_kernels().target, hwy::TargetName(GetParam()));
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  /// To a dense destination that starts `skew` bytes into a line, with both kinds of stores.
  [[nodiscard]] testing::AssertionResult check(const layout& source, dtype to, std::int64_t skew,
                                               const copy_options& options = {}) const {
    const copy_case job{source, shifted({to, source.shape()}, skew), options};
    auto streamed = check_as_if_large(s, job);
    return streamed ? check_copy(s, job) : streamed;
  }

  stream s{device::cpu()};
};

INSTANTIATE_TEST_SUITE_P(, on_each_target, testing::ValuesIn(simd_targets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

const std::array move_types{dtype::uint8, dtype::uint16, dtype::uint32, dtype::uint64};

TEST_P(on_each_target, random_cases_match_the_reference_when_streamed) {
  EXPECT_TRUE(for_all(
      200, [&](dice& roll) { return check_as_if_large(s, random_case(roll, {500, 60'000})); }));
}

TEST_P(on_each_target, permutations_of_many_tiles_stream_at_any_alignment) {
  EXPECT_TRUE(for_all(20, [&](dice& roll) {
    const dtype type = move_types[roll.below(4)];
    const dims shape = random_shape(roll, roll.between(200'000, 700'000) / type.size());
    return check(layout{type, shape}.permute(random_permutation(roll, shape.size())), type,
                 roll.below(64));
  }));
}

/// A permutation of short axes, some of them cropped, and often with a short run kept innermost.
layout random_short_axes(dice& roll, dtype type) {
  dims shape;
  for (std::int64_t bytes = type.size(); bytes < 30'000 && shape.size() < 7;) {
    shape.push_back(roll.below(4) == 0 ? roll.between(16, 90) : roll.between(2, 15));
    bytes *= shape[shape.size() - 1];
    if (bytes > 10'000 && roll.below(2) == 0) break;
  }
  const bool keeps_run = roll.below(3) == 0;
  dims axes = random_permutation(roll, shape.size());
  if (keeps_run) {
    axes.push_back(shape.size());
    shape.push_back(roll.between(2, 1 + 16 / type.size()));
  }
  layout source{type, shape};
  for (int axis = 0; axis < source.rank(); ++axis) {
    if (roll.below(5) == 0) source = source.slice(axis, 0, source.extent(axis) - 1);
    if (roll.below(12) == 0) source = source.flip(axis);
  }
  return source.permute(axes);
}

TEST_P(on_each_target, permutations_of_short_axes_match_the_reference) {
  EXPECT_TRUE(for_all(120, [&](dice& roll) {
    const dtype type = move_types[roll.below(4)];
    const dtype to = roll.below(3) == 0 ? roll.pick({dtype::uint8, dtype::float32}) : type;
    return check(random_short_axes(roll, type), to, roll.below(2) * roll.below(64));
  }));
}

TEST_P(on_each_target, cells_of_every_size_are_transposed) {
  for (std::int64_t cell = 1; cell <= 17; ++cell) {
    for (const dims& shape : {dims{70, 37, cell}, dims{3, 301, cell}, dims{301, 3, cell}}) {
      const layout source = layout{dtype::uint8, shape}.permute({1, 0, 2});
      EXPECT_TRUE(check(source, dtype::uint8, cell));
      EXPECT_TRUE(check(source, dtype::float16, 0));
    }
  }
}

TEST_P(on_each_target, runs_of_any_length_leave_the_gaps_between_them_alone) {
  EXPECT_TRUE(for_all(150, [&](dice& roll) {
    const std::int64_t run = roll.between(1, roll.below(2) == 0 ? 40 : 600);
    const dims shape{roll.between(1, 4), roll.between(2, 70), run};
    const auto with_gaps = [&](dtype type, std::int64_t gap) {
      return layout{type, {shape[0], shape[1] + 1, run + gap}}.slice(2, 0, run).slice(1, 0,
                                                                                      shape[1]);
    };
    const layout repeated = layout{dtype::uint8, {shape[0], 1, 1}}.broadcast(shape);
    const copy_case job{
        roll.below(4) == 0 ? repeated : with_gaps(dtype::uint8, roll.below(2) * roll.below(50)),
        with_gaps(roll.below(4) == 0 ? dtype::float32 : dtype::uint8, roll.below(4))};
    auto prefetched = check_as_if_large(s, job);
    return prefetched ? check_copy(s, job) : prefetched;
  }));
}

TEST_P(on_each_target, int64_is_cast_to_and_from_narrower_integers) {
  for (const dtype other :
       {dtype::int8, dtype::uint8, dtype::int16, dtype::uint16, dtype::int32, dtype::uint32}) {
    EXPECT_TRUE(check({dtype::int64, {1003}}, other, 1));
    EXPECT_TRUE(check({other, {1003}}, dtype::int64, 1));
  }
}

TEST_P(on_each_target, transposes_have_edges_of_every_width) {
  for (const dtype type : move_types) {
    const std::int64_t line = 64 / type.size();
    for (std::int64_t extra = 0; extra < line; extra += type.size() == 1 ? 3 : 1) {
      const layout matrix{type, {2 * line - extra, line + extra}};
      EXPECT_TRUE(check(matrix.permute({1, 0}), type, extra));
      EXPECT_TRUE(check(matrix.flip(1).permute({1, 0}), type, 0));
    }
  }
}

TEST_P(on_each_target, rows_of_whole_lines_stream_from_any_start) {
  for (const dtype type : move_types) {
    for (const std::int64_t skew : {0, 3, 8, 56}) {
      // Long rows cut into many tiles, and many short rows.
      for (const dims& shape : {dims{2112 / type.size(), 131}, dims{576 / type.size(), 523}}) {
        const layout source = layout{type, shape}.permute({1, 0});
        EXPECT_TRUE(check_as_if_large(s, {source, shifted({type, source.shape()}, skew)}));
      }
    }
  }
}

TEST_P(on_each_target, lines_held_back_across_bands_are_finished) {
  const layout source = layout{dtype::uint64, {141, 3301}}.permute({1, 0});
  const cpu::cpu_plan plan =
      cpu::plan_cpu_copy(detail::simplify(source, {dtype::uint64, source.shape()}, {}), {});
  ASSERT_GT(plan.band_tiles, 1);
  ASSERT_LT(plan.band_tiles * plan.tile_rows, plan.row_count);
  EXPECT_TRUE(check_as_if_large(s, {source, shifted({dtype::uint64, source.shape()}, 5)}));
}

copy_options scaling_each_channel(int axis, std::int64_t channels) {
  copy_options options{.channel_axis = axis};
  for (int i = 0; i < channels; ++i) {
    options.scale.push_back(1 + i / 7.0);
    options.bias.push_back(-i);
  }
  return options;
}

TEST_P(on_each_target, small_integers_are_split_into_floats) {
  for (const dtype from : {dtype::int8, dtype::uint8, dtype::int16, dtype::uint16}) {
    for (std::int64_t channels = 2; channels <= 6; ++channels) {
      const layout source = layout{from, {1200 + channels, channels}}.permute({1, 0});
      for (const dtype to : {dtype::float16, dtype::bfloat16, dtype::float32}) {
        EXPECT_TRUE(channels % 2 == 0 ? check(source, to, channels)
                                      : check(source, to, 0, scaling_each_channel(0, channels)));
      }
    }
  }
}

TEST_P(on_each_target, planes_are_narrowed_and_woven) {
  for (const dtype to : {dtype::uint8, dtype::bfloat16}) {
    for (const std::int64_t channels : {2, 3, 7, 16}) {
      const layout source = layout{dtype::float32, {channels, 1000 + channels}}.permute({1, 0});
      EXPECT_TRUE(check(source, to, channels));
      EXPECT_TRUE(check(source.flip(1), to, 0, scaling_each_channel(1, channels)));
    }
  }
}

TEST_P(on_each_target, any_few_channels_are_split_and_woven) {
  for (const dtype type : move_types) {
    for (std::int64_t channels = 2; channels <= 17; ++channels) {
      const std::int64_t length = 700 / type.size() + channels;
      EXPECT_TRUE(check(layout{type, {length, channels}}.permute({1, 0}), type, channels));
      EXPECT_TRUE(check(layout{type, {channels, length}}.permute({1, 0}), type, channels));
    }
  }
}

TEST_P(on_each_target, scale_and_bias_follow_any_axis_across_tiles) {
  const layout source{dtype::int16, {3, 19, 700}};
  for (const dims& axes : {dims{0, 1, 2}, dims{2, 1, 0}, dims{1, 0, 2}, dims{0, 2, 1}}) {
    for (int axis = 0; axis < 3; ++axis) {
      const layout permuted = source.flip(axis == 1 ? 2 : 0).permute(axes);
      const copy_options options = scaling_each_channel(axis, permuted.extent(axis));
      EXPECT_TRUE(check_as_if_large(s, {permuted, {dtype::float32, permuted.shape()}, options}));
    }
  }
}

TEST_P(on_each_target, nothing_beyond_the_source_is_read) {
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  void* const mapped = mmap(nullptr, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(mapped, MAP_FAILED);
  std::byte* const readable = static_cast<std::byte*>(mapped) + page;
  ASSERT_EQ(mprotect(readable, page, PROT_READ | PROT_WRITE), 0);
  std::ranges::copy(random_bytes(page, 1), readable);

  const layout pixels{dtype::uint8, {333, 5}};
  for (const layout& source :
       {pixels.permute({1, 0}), pixels.flip(0), pixels.flip(1), pixels.flip(0).permute({1, 0}),
        pixels.slice(1, 0, 3), layout{dtype::uint8, {37, 67}}.permute({1, 0}),
        layout{dtype::uint8, {3, 1001}}.slice(1, 0, 777),
        layout{dtype::uint8, {300, 13}}.permute({1, 0}),
        layout{dtype::uint8, {37, 35, 3}}.permute({1, 0, 2}),
        layout{dtype::uint8, {19, 19, 11}}.permute({1, 0, 2}),
        layout{dtype::uint8, {3, 4, 301}}.permute({1, 0, 2})}) {
    for (const dtype to : {dtype::uint8, dtype::float32}) {
      const layout dense{to, source.shape()};
      for (const std::int64_t start : {std::int64_t{0}, page - source.footprint().end}) {
        const auto from = host_view(readable + start, source);
        bytes expected(dense.footprint().end);
        reference_copy(from, host_view(expected.data(), dense));
        for (const auto run : {copy_as_if_large<false>, copy_as_if_large<true>}) {
          bytes actual(expected.size());
          run(s, from, host_view(actual.data(), dense), {});
          EXPECT_EQ(actual, expected);
        }
      }
    }
  }
  munmap(mapped, 3 * page);
}

/// Holds a copy of dense `values` against the loops over scalar_cast.hpp.
testing::AssertionResult matches_scalar_cast(const bytes& values, dtype from, dtype to) {
  const std::int64_t count = std::ssize(values) / from.size();
  const layout result{to, {count}};
  bytes expected(count * to.size());
  bytes actual = random_bytes(std::ssize(expected), 2);
  cpu::cast_in_stages({.source = from, .destination = to}, values.data(), expected.data(), count,
                      {});
  copy(stream{device::cpu()}, host_view(values.data(), layout{from, {count}}),
       host_view(actual.data(), result));
  return same_contents(expected, actual, result, true);
}

TEST_P(on_each_target, every_half_and_every_boundary_between_two_matches_the_scalar_cast) {
  std::vector<std::uint16_t> halves(1 << 16);
  for (int bits = 0; bits < 1 << 16; ++bits) halves[bits] = bits;
  for (const dtype half : {dtype::float16, dtype::bfloat16}) {
    const bytes all = bytes_of(halves);
    EXPECT_TRUE(matches_scalar_cast(all, half, dtype::float32));

    std::vector<float> values(halves.size());
    cpu::cast_in_stages({.source = half, .destination = dtype::float32}, all.data(),
                        reinterpret_cast<std::byte*>(values.data()), std::ssize(values), {});
    for (std::size_t i = 0; i + 1 < halves.size(); ++i) {
      // After the largest value, the gap is taken to stay the same.
      const float gap =
          std::isinf(values[i + 1]) ? values[i] - values[i - 1] : values[i + 1] - values[i];
      const auto tie = std::bit_cast<std::uint32_t>(values[i] + gap / 2);
      for (const auto bits : {tie - 1, tie, tie + 1}) values.push_back(std::bit_cast<float>(bits));
    }
    EXPECT_TRUE(matches_scalar_cast(bytes_of(values), dtype::float32, half));
  }
}

}  // namespace
}  // namespace restride::test
