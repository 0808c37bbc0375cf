#include <deque>
#include <vector>

#include "support/mirror.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(batches);

/// Runs the pairs that `make` builds from views, and the reference on those from their twins.
using pick_side = any_view (mirror::*)();
template <class Make>
std::string run_both(const stream& s, const Make& make) {
  const batch_plan plan{s.device(), make(&mirror::view)};
  plan(s);
  for (const copy_pair& pair : make(&mirror::twin)) {
    reference_copy(pair.source, pair.destination, pair.options);
  }
  return plan.describe();
}

void expect_on_gpu(const stream& s, const std::string& description, const char* words) {
  if (s.device().is_cpu()) return;
  EXPECT_NE(description.find(words), std::string::npos) << description;
}

TEST_P(batches, a_plan_runs_on_other_arrays_of_its_layouts_and_refuses_the_rest) {
  const std::vector<layout> layouts{layout{dtype::int16, {7, 33}}.permute({1, 0}),
                                    {dtype::float32, {50}}};
  std::deque<mirror> arrays;
  std::vector<copy_pair> planned;
  std::vector<any_const_view> sources;
  std::vector<any_view> destinations;
  const copy_options doubled{.scale = {2.0}};
  for (const layout& from : layouts) {
    const layout to{dtype::float64, from.shape()};
    const any_view planned_source = arrays.emplace_back(s, from, 1).view();
    planned.push_back({planned_source, arrays.emplace_back(s, to, 2, guard).view(), doubled});
    mirror& source = arrays.emplace_back(s, from, 3);
    mirror& destination = arrays.emplace_back(s, to, 4, guard);
    sources.emplace_back(source.view());
    destinations.push_back(destination.view());
    reference_copy(source.twin(), destination.twin(), doubled);
  }
  const batch_plan plan{s.device(), planned};
  plan(s, sources, destinations);
  EXPECT_THROW(plan(s, {sources[1], sources[0]}, destinations), argument_error);
  EXPECT_THROW(plan(s, {sources[0]}, destinations), argument_error);
  for (mirror& array : arrays) EXPECT_TRUE(array.agrees(true));
}

TEST_P(batches, channels_are_split_into_arrays_whose_alignments_change_between_calls) {
  for (const std::int64_t gap : {0, 1, 4}) {
    mirror recording{s, {dtype::uint8, {64, 3}}, 1};
    mirror rows{s, layout{dtype::uint8, {3, 128 + gap}}.slice(1, 0, 64), 2, guard};
    std::vector<copy_pair> pairs;
    pairs.reserve(3);
    for (int i = 0; i < 3; ++i)
      pairs.push_back({recording.view().select(1, i), rows.view().select(0, i)});
    copy_batch(s, pairs);
    reference_copy(recording.twin().permute({1, 0}), rows.twin(), {});
    EXPECT_TRUE(rows.agrees());
  }
}

TEST_P(batches, random_pairs_of_any_shapes_and_types_match_the_reference) {
  EXPECT_TRUE(for_all(60, [&](dice& roll) {
    std::vector<copy_case> cases;
    std::deque<mirror> sources;
    std::deque<mirror> destinations;
    for (auto left = roll.pick({1, 2, 5, 20}); left > 0; --left) {
      const copy_case& c = cases.emplace_back(random_case(roll, {1, 6'000}));
      sources.emplace_back(s, c.source, left);
      destinations.emplace_back(s, c.destination, 100 + left, guard);
    }
    run_both(s, [&](pick_side side) {
      std::vector<copy_pair> pairs;
      pairs.reserve(cases.size());
      for (std::size_t i = 0; i < cases.size(); ++i) {
        pairs.push_back({(sources[i].*side)(), (destinations[i].*side)(), cases[i].options});
      }
      return pairs;
    });
    for (std::size_t i = 0; i < cases.size(); ++i) {
      const copy_case& c = cases[i];
      auto result =
          destinations[i].agrees(converts(c.source.dtype(), c.destination.dtype(), c.options));
      if (!result) return result << "\n  pair " << i << ": " << c;
    }
    return testing::AssertionSuccess();
  }));
}

TEST_P(batches, the_26_halos_of_a_periodic_grid_are_one_launch_within_one_array) {
  constexpr int n = 9;
  mirror grid{s, {dtype::float64, {n + 2, n + 2, n + 2}}, 1, guard};
  const std::string description = run_both(s, [&](pick_side side) {
    std::vector<copy_pair> pairs;
    for (int region = 0; region < 27; ++region) {
      any_view from = (grid.*side)();
      any_view to = from;
      for (int axis = 0, rest = region; axis < 3; ++axis, rest /= 3) {
        const int way = rest % 3;
        from = from.slice(axis, way == 0 ? n : 1, way == 2 ? 2 : n + 1);
        to = to.slice(axis, way == 2 ? n + 1 : way, way == 0 ? 1 : n + way);
      }
      if (region != 13) pairs.push_back({from, to});
    }
    return pairs;
  });
  EXPECT_TRUE(grid.agrees());
  expect_on_gpu(s, description, "1 launch: batch kernel");
}

TEST_P(batches, frames_that_are_alike_are_transposed_in_one_launch) {
  for (const dtype type : {dtype::uint8, dtype::float16}) {
    // Two frames share a buffer, and one has its own.
    mirror two{s, {dtype::uint8, {2, 144, 157, 3}}, 1};
    mirror one{s, {dtype::uint8, {1, 144, 157, 3}}, 2};
    mirror batch{s, {type, {3, 3, 144, 157}}, 3, guard};
    copy_options options;
    if (type != dtype::uint8) options = {.scale = {0.5, 2, 3}, .channel_axis = 0};
    const std::string description = run_both(s, [&](pick_side side) {
      std::vector<copy_pair> pairs;
      for (int i = 0; i < 3; ++i) {
        const any_view frame =
            i == 1 ? (one.*side)().select(0, 0) : (two.*side)().select(0, i == 0);
        pairs.push_back({frame.permute({2, 0, 1}), (batch.*side)().select(0, i), options});
      }
      return pairs;
    });
    EXPECT_TRUE(batch.agrees());
    expect_on_gpu(s, description, "1 launch: transposing kernel");
  }
}

TEST_P(batches, separate_arrays_interlace_and_come_back) {
  EXPECT_TRUE(for_all(30, [&](dice& roll) {
    const dtype type = roll.pick({dtype::uint8, dtype::float32, dtype::opaque(12)});
    const auto count = roll.pick<std::int64_t>({2, 3, 7, 40});
    const auto length = roll.between(1, 6000 / count);
    const bool back = roll.one_in(2);
    const bool share_a_buffer = roll.one_in(2);
    mirror interlaced{s, {type, {length, count}}, 1, guard};
    std::deque<mirror> arrays;
    for (int i = 0; i < (share_a_buffer ? 1 : count); ++i) {
      arrays.emplace_back(s, layout{type, {share_a_buffer ? count : 1, length + 1}}, 2 + i, guard);
    }
    run_both(s, [&](pick_side side) {
      std::vector<copy_pair> pairs;
      for (int i = 0; i < count; ++i) {
        const any_view column = (interlaced.*side)().select(1, i);
        const any_view array = (arrays[share_a_buffer ? 0 : i].*side)()
                                   .select(0, share_a_buffer ? (i + 1) % count : 0)
                                   .slice(0, 0, length);
        pairs.push_back(back ? copy_pair{column, array} : copy_pair{array, column});
      }
      return pairs;
    });
    for (const mirror& array : arrays) {
      if (auto result = array.agrees(); !result) return result;
    }
    return interlaced.agrees();
  }));
}

TEST_P(batches, large_pairs_and_small_ones_run_together) {
  mirror from{s, {dtype::uint8, {5'000'001}}, 1};
  mirror to{s, {dtype::uint8, {5'000'001}}, 2, guard};
  run_both(s, [&](pick_side side) {
    std::vector<copy_pair> pairs;
    std::int64_t begin = 0;
    for (const std::int64_t end : {1, 4'500'000, 4'500'000, 4'700'016, 5'000'001}) {
      pairs.push_back({(from.*side)().slice(0, begin, end), (to.*side)().slice(0, begin, end)});
      begin = end;
    }
    return pairs;
  });
  EXPECT_TRUE(to.agrees());
}

TEST_P(batches, large_unlike_transpositions_share_the_transposing_kernel) {
  for (const dtype type : {dtype::uint8, dtype::float16}) {
    std::deque<mirror> frames;
    std::deque<mirror> planes;
    for (std::int64_t i = 0; i < 5; ++i) {
      const dims shape = i % 2 == 0 ? dims{190 + i, 201 - i, 3} : dims{1, 300 + i, 411 - i};
      frames.emplace_back(s, layout{dtype::uint8, shape}.permute({2, 0, 1}), i);
      planes.emplace_back(s, layout{type, {shape[2], shape[0], shape[1]}}, 9, guard + 2 * i);
    }
    const std::string description = run_both(s, [&](pick_side side) {
      std::vector<copy_pair> pairs;
      for (std::size_t i = 0; i < frames.size(); ++i) {
        pairs.push_back({(frames[i].*side)(), (planes[i].*side)()});
        if (type == dtype::uint8) continue;
        pairs.back().options = {.scale = {0.5 + static_cast<double>(i)}, .channel_axis = 0};
        if (i % 2 == 0) pairs.back().options.bias = {1, 2, 3};
      }
      return pairs;
    });
    expect_on_gpu(s, description, "1 launch: transposing kernel");
    for (const mirror& array : planes) EXPECT_TRUE(array.agrees());
  }
}

TEST_P(batches, overlaps_and_mismatches_are_refused_and_write_nothing) {
  mirror a{s, {dtype::int32, {16}}, 1};
  mirror b{s, {dtype::int32, {16}}, 2};
  const auto part = [](mirror& whole, int begin) {
    return whole.view().slice(0, begin, begin + 4);
  };
  const copy_pair good{part(a, 0), part(b, 0)};
  EXPECT_REFUSED(copy_batch(s, {good, {part(a, 4), part(b, 3)}}), overlap_error, "copy_batch",
                 "destination of pair 0", "destination of pair 1");
  EXPECT_REFUSED(copy_batch(s, {good, {part(b, 3), part(a, 8)}}), overlap_error,
                 "destination of pair 0", "source of pair 1");
  EXPECT_REFUSED(copy_batch(s, {good, {part(a, 8), part(a, 3)}}), overlap_error,
                 "destination of pair 1", "source of pair 0");
  EXPECT_REFUSED(copy_batch(s, {good, {part(a, 4), b.view()}}), shape_error, "pair 1", "(16,)");
  EXPECT_REFUSED(copy_batch(s, {{part(a, 4), b.view().slice(0, 0, 1).broadcast({4})}}),
                 overlap_error, "overlaps itself");
  if (!s.device().is_cpu()) {
    EXPECT_REFUSED(copy_batch(stream{device::cpu()}, {good}), device_error,
                   "pair 0: the source is on");
    const batch_plan plan{s.device(), {good}};
    EXPECT_REFUSED(plan(stream{device::cpu()}), device_error, "the stream is on cpu");
  }
  copy_batch(s, {});
  EXPECT_TRUE(a.agrees());
  EXPECT_TRUE(b.agrees());
}

}  // namespace
}  // namespace restride::test
