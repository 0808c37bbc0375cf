// Devices, streams and events, alone and under many threads.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <thread>
#include <vector>

#include <restride/restride.hpp>

#include "support/copy_case.hpp"
#include "support/devices.hpp"
#include "support/fresh_process.hpp"
#include "support/property.hpp"
#include "support/refusal.hpp"

namespace restride::test {
namespace {

RESTRIDE_SUITE_ON_EVERY_DEVICE(streams);

void on_threads(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int number = 0; number < count; ++number) threads.emplace_back(work, number);
}

TEST_P(streams, each_copy_in_a_long_chain_sees_the_one_before) {
  // A few tiles, whose kernels could all be resident at once, and many.
  for (const std::int64_t side : {161, 1024}) {
    std::vector<std::int32_t> values(side * side);
    std::iota(values.begin(), values.end(), 0);
    array<std::int32_t, 2> first{s, {side, side}};
    array<std::int32_t, 2> second{s, {side, side}};
    copy(s, host_view(values.data(), {side, side}), first);
    // Each round is a half turn, in two quarters.
    const int rounds = s.device().info().is_gpu ? 301 : 3;
    for (int round = 0; round < rounds; ++round) {
      copy(s, first.view().flip(0).permute({1, 0}), second);
      copy(s, second.view().flip(0).permute({1, 0}), first);
    }
    std::vector<std::int32_t> turned(values.size());
    copy(s, first, host_view(turned.data(), {side, side}));
    std::ranges::reverse(turned);
    EXPECT_EQ(turned, values);
  }
}

TEST(devices, the_cpu_comes_first_and_every_name_parses_back) {
  EXPECT_EQ(device::all().at(0), device::cpu());
  EXPECT_EQ(device::cpu().to_string(), "cpu");
  for (const device present : device::all()) {
    EXPECT_EQ(device::parse(present.to_string()), present);
    EXPECT_FALSE(present.info().name.empty());
    EXPECT_GT(present.info().memory_bytes, 0);
    EXPECT_GT(present.info().row_alignment, 0);
  }
}

TEST(devices, the_best_is_a_gpu_if_there_is_one_and_otherwise_the_cpu) {
  const auto all = device::all();
  const bool any_gpu = std::ranges::any_of(all, [](device d) { return d.info().is_gpu; });
  EXPECT_EQ(device::best().info().is_gpu, any_gpu);
  EXPECT_EQ(device::best().is_cpu(), !any_gpu);
  EXPECT_EQ(device::parse("auto"), device::best());
}

TEST(devices, an_absent_one_is_an_error_that_lists_those_present) {
  for (const device present : device::all()) {
    EXPECT_REFUSED(device::parse("cuda:99"), device_error, "cuda:99", present.to_string());
    EXPECT_REFUSED((device{device_kind::opencl, 99}), device_error, "opencl:99",
                   present.to_string());
  }
}

TEST(devices, a_malformed_name_is_an_error_that_quotes_it) {
  for (const char* name : {"tpu", "cuda:", "cuda:x", "cuda:-1", "cuda:0x", "cuda:99999999999"}) {
    EXPECT_REFUSED(device::parse(name), argument_error, name);
  }
}

TEST_P(streams, copies_of_a_handle_share_the_queue) {
  const std::vector<stream> handles{s, stream{s.device()}};
  EXPECT_EQ(s.device(), GetParam());
  EXPECT_TRUE(handles[0] == s);
  EXPECT_FALSE(handles[1] == s);
}

TEST_P(streams, events_become_ready_in_order) {
  const event start = s.record();
  const any_array zeroed{s, dtype::uint8, {1 << 20}};
  const event end = s.record();
  end.synchronize();
  EXPECT_EQ(end.device(), s.device());
  EXPECT_TRUE(start.ready());
  EXPECT_TRUE(end.ready());
  EXPECT_GE(end.seconds_since(start), 0);
}

TEST_P(streams, work_waits_for_an_event_of_another_stream) {
  const auto through_other_stream = [](const stream& first, const any_const_view& from,
                                       const any_view& to, const copy_options&) {
    const stream second{first.device()};
    any_array middle{first, to.dtype(), to.shape()};
    copy(first, from, middle);
    second.wait(first.record());
    copy(second, middle, to);
    first.wait(second.record());
  };
  EXPECT_TRUE(check_copy(s, transposition(1000, 700), through_other_stream));
}

TEST_P(streams, a_cpu_stream_waits_for_an_event_of_any_device) {
  const any_array zeroed{s, dtype::uint8, {16 << 20}};
  const event done = s.record();
  stream{device::cpu()}.wait(done);
  EXPECT_TRUE(done.ready());
}

TEST_P(streams, a_pageable_source_may_be_reused_at_once) {
  std::vector<int> values(300'000, 5);
  array<int, 1> a{s, {values.size()}};
  copy(s, host_view(values.data(), a.shape()), a);
  std::ranges::fill(values, 6);
  copy(s, a, host_view(values.data(), a.shape()));
  EXPECT_EQ(std::ranges::count(values, 5), 300'000);
}

TEST_P(streams, arrays_and_events_outlive_the_handle_of_their_stream) {
  for (const int value : {1, 2}) {
    std::optional<stream> dropped{std::in_place, s.device()};
    array<int, 1> a{*dropped, {1}};
    copy(*dropped, host_view(&value, {1}), a);
    const event uploaded = dropped->record();
    dropped.reset();

    int result = 0;
    s.wait(uploaded);
    copy(s, a, host_view(&result, {1}));
    EXPECT_EQ(result, value);
  }
}

[[noreturn]] void exit_with_static_objects(device where) {
  // Constructed before anything that the stream sets up, and so destroyed after it.
  static std::optional<array<float, 2>> early;
  static const stream kept{where};
  static array<float, 2> late{kept, {300, 200}};
  early.emplace(kept, fixed_dims<2>{200, 300});
  copy(kept, late.view().permute({1, 0}), *early);
  std::exit(0);
}

TEST_P(streams, static_streams_and_arrays_exit_silently) {
  RESTRIDE_DIE_IN_A_FRESH_PROCESS();
  EXPECT_EXIT(exit_with_static_objects(s.device()), testing::ExitedWithCode(0), "^$");
}

TEST_P(streams, each_thread_reads_its_own_number_from_its_own_stream) {
  on_threads(8, [&](int number) {
    const stream own{s.device()};
    array<int, 1> a{own, {30'000}};
    std::vector<int> result(a.size(), -1);
    copy(own, host_view(&number, {1}).broadcast({a.size()}), a);
    copy(own, a, host_view(result.data(), a.shape()));
    EXPECT_EQ(result, std::vector(a.size(), number));
  });
}

TEST_P(streams, threads_may_share_a_stream_and_a_plan) {
  const copy_case c = transposition(200, 150);
  const any_array from{s, dtype::float32, {200, 150}};
  any_array to{s, dtype::float32, {150, 200}};
  const copy_plan plan{s.device(), from.view().permute({1, 0}), to};
  const auto run = [&](const stream& on, const any_const_view& source, const any_view& destination,
                       const copy_options&) { plan(on, source, destination); };
  on_threads(4, [&](int number) {
    copy_case own = c;
    own.data_seed = number;
    for (int round = 0; round < scaled(10); ++round) ASSERT_TRUE(check_copy(s, own, run));
  });
}

TEST_P(streams, threads_may_use_more_shapes_than_the_plan_cache_holds) {
  constexpr int shapes = 300;
  on_threads(4, [&](int number) {
    const stream own{s.device()};
    // Neighbouring threads meet in the same shapes, and evict plans that the others are running.
    for (int step = 0; step < shapes; ++step) {
      const int shape = (step + number / 2 * shapes / 2) % shapes;
      ASSERT_TRUE(check_copy(own, transposition(130 + shape / 20, 130 + shape % 20)));
    }
  });
}

TEST(forking, a_child_works_while_other_threads_of_its_parent_did) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer's own allocator can be inherited locked";
#endif
  const stream s{device::cpu()};
  // Casting the value takes the internal stream's lock, and the plan cache's.
  const auto works = [&] {
    float values[2] = {};
    fill(s, host_view(values, {2}), 7);
    return values[1] == 7;
  };
  ASSERT_TRUE(works());
  std::atomic<bool> is_over{false};
  std::thread busy{[&] {
    while (!is_over) works();
  }};
  int status = 0;
  for (int i = 0; i < 300 && status == 0; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      _exit(works() ? 0 : 1);
    }
    if (child < 0 || waitpid(child, &status, 0) != child) status = -1;
  }
  is_over = true;
  busy.join();
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace restride::test
