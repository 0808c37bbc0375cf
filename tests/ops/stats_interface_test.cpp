#include <cmath>
#include <thread>

#include <restride/restride.hpp>

#include "support/buffer.hpp"
#include "support/devices.hpp"
#include "support/exact_stats.hpp"
#include "support/files.hpp"
#include "support/refusal.hpp"
#include "support/test_data.hpp"

namespace restride::test {
namespace {

using reals = std::vector<double>;

RESTRIDE_SUITE_ON_EVERY_DEVICE(stats_interface);

stats_case counting(dtype type, const dims& shape, const stats_options& options = {}) {
  return make_case({type, shape}, [](auto i) { return i + 1; }, options);
}

TEST_P(stats_interface, absent_axes_mean_all_and_an_empty_list_none) {
  EXPECT_EQ(run(s, counting(dtype::uint8, {2, 3})).mean, reals{3.5});
  EXPECT_EQ(run(s, counting(dtype::uint8, {2, 3}, {.axis = {0}})).mean, (reals{2.5, 3.5, 4.5}));
  EXPECT_EQ(run(s, counting(dtype::uint8, {2, 3}, {.axis = {-1}})).max, (reals{3, 6}));
  EXPECT_EQ(run(s, counting(dtype::uint8, {2, 3}, {.axis = {}})).min, (reals{1, 2, 3, 4, 5, 6}));
}

TEST_P(stats_interface, an_empty_set_has_count_0_and_nan) {
  const array<float, 2> nothing{s, {0, 32}};
  const statistics columns = stats(s, nothing.view().permute({1, 0}), {.axis = {1}}).get();
  EXPECT_EQ(columns.count, std::vector<std::int64_t>(32, 0));
  EXPECT_TRUE(std::isnan(columns.mean[31]) && std::isnan(columns.min[0]));
  EXPECT_EQ(stats(s, nothing).get().count[0], 0);
  EXPECT_EQ(stats(s, nothing, {.axis = {1}}).get().shape, dims{0});
}

TEST_P(stats_interface, padding_is_not_data) {
  stats_case job{{dtype::uint8, {2, 3}, {8, 1}},
                 bytes_of<std::uint8_t>({1, 2, 3, 255, 255, 255, 255, 255, 4, 5, 6})};
  EXPECT_EQ(run(s, job).mean[0], 3.5);
  EXPECT_EQ(run(s, job).max[0], 6);
}

TEST_P(stats_interface, no_data_is_a_value_of_the_type) {
  EXPECT_EQ(run(s, counting(dtype::uint8, {9}, {.no_data = 9.0})).max[0], 8);
  for (const scalar absent : {scalar{265}, scalar{-247}, scalar{8.5}}) {
    EXPECT_EQ(run(s, counting(dtype::uint8, {9}, {.no_data = absent})).count[0], 9);
  }
  const auto tenths = [](auto i) { return i / 10.0L; };
  EXPECT_EQ(run(s, make_case({dtype::float32, {9}}, tenths, {.no_data = 0.1})).count[0], 8);
}

TEST_P(stats_interface, results_outlive_their_stream_and_array) {
  for (const int first : {1, 2}) {
    const pending_statistics pending = [&] {
      const stream brief{s.device()};
      buffer source{brief,
                    make_case({dtype::float32, {10}}, [&](auto i) { return first + i; }).contents};
      return stats(brief, source.view({dtype::float32, {10}}));
    }();
    EXPECT_EQ(pending.get().mean[0], first + 4.5);
    EXPECT_EQ(pending.get().std[0], 2.8722813232690143);
  }
}

TEST_P(stats_interface, each_thread_gets_its_own_results) {
  reals means(4);
  std::vector<std::jthread> threads;
  threads.reserve(means.size());
  for (std::size_t i = 0; i < means.size(); ++i) {
    threads.emplace_back([&, i] {
      const std::vector<float> values(100'000, static_cast<float>(i));
      means[i] = stats(stream{s.device()}, host_view(values.data(), {100'000})).get().mean[0];
    });
  }
  threads.clear();
  EXPECT_EQ(means, (reals{0, 1, 2, 3}));
}

TEST_P(stats_interface, a_plan_writes_the_same_bits_and_only_the_fields_asked_for) {
  const stats_case job = make_case({dtype::float32, {30'000, 3}},
                                   [](auto i) { return std::sin(i); }, {.axis = {0}, .ddof = 1});
  const statistics wanted = run(s, job);
  buffer source{s, job.contents};
  buffer output{s, bytes_of(reals(9, -7))};
  const stats_plan plan{s.device(), source.view(job.elements), job.options};
  const any_view room = output.view({dtype::float64, {9}});
  plan(s, source.view(job.elements), {.mean = room.slice(0, 1, 4), .std = room.slice(0, 5, 8)});
  EXPECT_EQ(values_of<double>(output.download()),
            (reals{-7, wanted.mean[0], wanted.mean[1], wanted.mean[2], -7, wanted.std[0],
                   wanted.std[1], wanted.std[2], -7}));
}

TEST_P(stats_interface, bad_requests_are_refused) {
  array<double, 2> matrix{s, {4, 4}};
  EXPECT_REFUSED(stats(s, matrix, {.axis = {1, -1}}), shape_error, "stats", "axis 1", "repeated");
  EXPECT_REFUSED(stats(s, matrix, {.axis = {2}}), range_error, "stats", "axis 2");
  EXPECT_REFUSED(stats(s, matrix, {.ddof = -1}), argument_error, "ddof");
  EXPECT_REFUSED(stats(s, any_array{s, dtype::complex64, {2}}), type_error, "complex64");

  const stats_plan plan{s.device(), matrix, {.axis = {0}}};
  array<double, 1> row{s, {4}};
  EXPECT_REFUSED(plan(s, matrix.view().flip(0), {.mean = row}), shape_error, "the source");
  EXPECT_REFUSED(plan(s, matrix, {.count = row}), type_error, "count", "int64");
  EXPECT_REFUSED(plan(s, matrix, {.max = row.view().flip(0)}), shape_error, "max", "dense");
  EXPECT_REFUSED(plan(s, matrix, {.mean = row, .std = row}), overlap_error, "std overlaps mean");
  EXPECT_REFUSED(plan(s, matrix, {.var = matrix.view().select(0, 1)}), overlap_error, "source");
}

TEST(stats_merge, refuses_results_that_do_not_fit_and_damaged_states) {
  const stream s{device::cpu()};
  const statistics three = run(s, counting(dtype::int8, {2, 3}, {.axis = {0}}));
  EXPECT_REFUSED(three.merge(run(s, counting(dtype::int8, {2, 3}, {.axis = {1}}))), shape_error,
                 "(3,)", "(2,)");
  EXPECT_REFUSED(three.merge(run(s, counting(dtype::int8, {2, 3}, {.axis = {0}, .ddof = 1}))),
                 argument_error, "ddof");
  bytes state = three.state();
  for (std::size_t size = 0; size < state.size(); ++size) {
    EXPECT_REFUSED(statistics::from_state({state.data(), size}), argument_error, "from_state");
  }
  state[8] = std::byte{2};
  EXPECT_REFUSED(statistics::from_state(state), argument_error, "version 2");
}

TEST(stored_statistics, of_the_first_release_open_whole) {
  const std::string state = read_file(RESTRIDE_STORED "/0.1.0/statistics.state");
  const statistics stored = statistics::from_state(std::as_bytes(std::span{state}));
  // Of the squares of 0 to 23, in three columns.
  EXPECT_EQ(stored.ddof(), 1);
  EXPECT_EQ(stored.count, (std::vector<std::int64_t>{8, 8, 8}));
  EXPECT_EQ(stored.mean, (reals{157.5, 179.5, 203.5}));
  EXPECT_EQ(stored.min, (reals{0, 1, 4}));
  EXPECT_EQ(stored.max, (reals{441, 484, 529}));
  const reals variances{25758, 30510, 35694};
  for (int i = 0; i < 3; ++i) EXPECT_NEAR(stored.var[i], variances[i], 0.01);
  EXPECT_EQ(stored.merge(stored).count[0], 16);
}

}  // namespace
}  // namespace restride::test
