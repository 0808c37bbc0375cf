#include <cmath>
#include <fstream>
#include <sstream>

#include <restride/restride.hpp>

#include "support/devices.hpp"
#include "support/exact_stats.hpp"
#include "support/files.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(stats_accuracy);

/// Each type costs an OpenCL device that is a CPU seconds of compiling, so it gets one of each kind
/// of tally unless more cases are asked for.
std::vector<dtype> types_for(device where) {
  if (where.kind() == device_kind::opencl && !where.info().is_gpu && scaled(100) <= 100) {
    return {dtype::uint8, dtype::int8, dtype::boolean, dtype::float32, dtype::float64};
  }
  return {numeric_types.begin(), numeric_types.end() - 2};
}

testing::AssertionResult random_cases_hold(const stream& s, int count, std::int64_t least,
                                           std::int64_t most) {
  const std::vector<dtype> types = types_for(s.device());
  return for_all(count, [&](dice& roll) {
    const dtype type = types[roll.below(std::ssize(types))];
    return is_accurate_on(s, random_stats_case(roll, type, roll.between(least, most)));
  });
}

TEST_P(stats_accuracy, holds_for_any_view_axes_and_values) {
  EXPECT_TRUE(random_cases_hold(s, 300, 1, 3000));
  EXPECT_TRUE(random_cases_hold(s, 15, 50'000, 300'000));
}

TEST_P(stats_accuracy, a_plan_writes_the_bits_of_a_call) {
  const std::vector<dtype> types = types_for(s.device());
  EXPECT_TRUE(for_all(200, [&](dice& roll) {
    const dtype type = roll.one_in(2) ? dtype::float32 : types[roll.below(std::ssize(types))];
    const stats_case job = random_stats_case(roll, type, roll.between(1, roll.pick({500, 60'000})));
    const statistics wanted = run(s, job);
    buffer source{s, job.contents};
    const stats_plan plan{s.device(), source.view(job.elements), job.options};
    const dtype written = roll.pick({dtype::float64, dtype::float32});
    any_array counts{s, dtype::int64, plan.shape()};
    any_array fields{s, written, {5, counts.size()}};
    fill(s, fields.view(), -7);
    const auto field = [&](int i) { return fields.view().select(0, i).reshape(plan.shape()); };
    plan(s, source.view(job.elements),
         {counts.view(), field(0), field(1), field(2), field(3), field(4)});
    std::vector<std::int64_t> counted(counts.size());
    copy(s, counts.view(), host_view(counted.data(), layout{dtype::int64, plan.shape()}));
    std::vector<double> actual(fields.size());
    copy(s, fields.view(), host_view(actual.data(), layout{dtype::float64, fields.shape()}));
    s.synchronize();
    if (counted != wanted.count) return testing::AssertionFailure() << "the counts differ";
    auto next = actual.begin();
    for (const auto* values : {&wanted.mean, &wanted.var, &wanted.std, &wanted.min, &wanted.max}) {
      for (const double exact : *values) {
        const double expected = written == dtype::float32 ? static_cast<float>(exact) : exact;
        if (const double got = *next++; got != expected && !(std::isnan(got) && std::isnan(exact)))
          return testing::AssertionFailure() << std::hexfloat << got << " is not " << expected;
      }
    }
    return testing::AssertionSuccess();
  }));
}

TEST_P(stats_accuracy, holds_for_short_rows_that_lie_apart) {
  for (const dtype type : types_for(s.device())) {
    for (const std::int64_t width : {13, 49, 197, 523}) {
      const auto value = [](auto i) { return i * 7919 % 113; };
      EXPECT_TRUE(is_accurate_on(s, make_case({type, {11, 5, width}}, value, {.axis = {0, 2}})));
    }
  }
}

TEST_P(stats_accuracy, holds_for_channels_that_do_not_fill_vectors) {
  for (const dtype type : types_for(s.device())) {
    for (const std::int64_t channels : {3, 385}) {
      const layout rows{type, {channels == 3 ? 5003 : 517, channels}};
      const layout elements{type, rows.shape(), rows.strides(), 3 * type.size()};
      const auto value = [=](auto i) { return i % channels % 50 + i * 7919 % 61; };
      EXPECT_TRUE(is_accurate_on(s, make_case(elements.flip(1), value, {.axis = {0}})));
    }
  }
}

TEST_P(stats_accuracy, holds_for_every_float8) {
  for (const dtype type : {dtype::float8_e4m3fn, dtype::float8_e5m2, dtype::float8_e8m0fnu}) {
    stats_case job{{type, {37, 256}}, bytes(std::size_t{37} * 256), {.axis = {0}}};
    // Each column has a code of its own, under a first row of ordinary numbers.
    for (std::size_t i = 0; i < job.contents.size(); ++i)
      job.contents[i] = static_cast<std::byte>(i < 256 ? 0x31 : i % 256);
    EXPECT_TRUE(is_accurate_on(s, job)) << type.name();
  }
}

TEST_P(stats_accuracy, holds_for_rows_that_blocks_share) {
  const layout rows{dtype::float32, {1031, 257}};
  const layout elements{dtype::float32, rows.shape(), rows.strides(), 4};
  const auto value = [](auto i) { return i % 257 + i * 7919 % 61; };
  EXPECT_TRUE(is_accurate_on(s, make_case(elements, value, {.axis = {0}})));
}

TEST_P(stats_accuracy, holds_for_rows_with_gaps) {
  for (const dtype type : types_for(s.device())) {
    const std::int64_t width = 2400 / type.size() + 3;
    const layout cropped = layout{type, {3, 12, width}}.slice(1, 1, 11).slice(2, 1, width - 1);
    const auto value = [](auto i) { return i * 7919 % 113; };
    EXPECT_TRUE(is_accurate_on(s, make_case(cropped, value)));
    EXPECT_TRUE(is_accurate_on(s, make_case(cropped, value, {.axis = {1, 2}, .no_data = 1})));
  }
}

TEST_P(stats_accuracy, holds_with_an_outlier_first) {
  for (const dtype type : {dtype::float32, dtype::float64}) {
    const auto value = [](auto i) { return i < 2 ? -3e9L : 0.1L; };
    EXPECT_TRUE(is_accurate_on(s, make_case({type, {200'000}}, value)));
    EXPECT_TRUE(is_accurate_on(s, make_case({type, {100'000, 2}}, value, {.axis = {0}})));
  }
}

TEST_P(stats_accuracy, nothing_cancels) {
  const statistics near_limit =
      run(s, make_case({dtype::float32, {3}}, [](auto i) { return 16777213 + i; }, {.ddof = 1}));
  EXPECT_EQ(near_limit.mean[0], 16777214);
  EXPECT_EQ(near_limit.std[0], 1);
  for (const dtype type : {dtype::float32, dtype::float64}) {
    EXPECT_EQ(run(s, make_case({type, {1'000'000}}, [](auto) { return 0.1L; })).std[0], 0);
  }
}

TEST_P(stats_accuracy, halves_are_summed_in_something_wider) {
  const statistics all =
      run(s, make_case({dtype::float16, {100'000}}, [](auto i) { return i % 2 * 2; }));
  EXPECT_EQ(all.mean[0], 1);
  EXPECT_EQ(all.std[0], 1);
}

TEST_P(stats_accuracy, integers_beyond_float64_keep_their_deviation) {
  const auto value = [](auto i) { return 0x1p62L + 500 + (i % 1000 == 7 ? 1 : 0); };
  EXPECT_TRUE(is_accurate_on(s, make_case({dtype::int64, {20'000}}, value)));
}

TEST_P(stats_accuracy, matches_the_nist_sets) {
  SKIP_WITHOUT_SAMPLE_FILES();
  std::ifstream table{sample_file("nist/certified.csv")};
  std::string line;
  std::getline(table, line);
  int sets = 0;
  for (; std::getline(table, line); ++sets) {
    std::ranges::replace(line, ',', ' ');
    std::istringstream cells{line};
    std::string name;
    double unused = 0;
    cells >> name >> unused >> unused >> unused;
    const stream host{device::cpu()};
    const any_array on_host = load_npy(host, sample_file("nist/" + name + ".npy"));
    for (const dtype type : {dtype::float64, dtype::float32}) {
      double mean = 0;
      double deviation = 0;
      ASSERT_TRUE(cells >> mean >> deviation);
      any_array input{host, type, on_host.shape()};
      copy(host, on_host, input);
      const statistics all = stats(s, input, {.ddof = 1}).get();
      const double bound = type == dtype::float64 ? 1e-12 : 1e-6;
      EXPECT_NEAR(all.mean[0], mean, bound * std::abs(mean)) << name << ' ' << type;
      EXPECT_NEAR(all.std[0], deviation, bound * deviation) << name << ' ' << type;
    }
  }
  EXPECT_EQ(sets, 9);
}

TEST(stats_merge, is_as_accurate_as_one_array) {
  const stream s{device::cpu()};
  EXPECT_TRUE(for_all(300, [&](dice& roll) {
    stats_case job = random_stats_case(roll, numeric_types[roll.below(16)], roll.between(1, 500));
    if (job.elements.rank() == 0) return testing::AssertionSuccess();
    job.options.axis = {0};
    const std::int64_t extent = job.elements.extent(0);
    const std::int64_t cut = roll.between(0, extent);
    const statistics head = run(s, {job.elements.slice(0, 0, cut), job.contents, job.options});
    const statistics tail = run(s, {job.elements.slice(0, cut, extent), job.contents, job.options});
    return is_accurate(job, statistics::from_state(head.state()).merge(tail));
  }));
}

}  // namespace
}  // namespace restride::test
