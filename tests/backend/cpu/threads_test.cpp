#include "backend/cpu/threads.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include <restride/error.hpp>
#include <restride/threads.hpp>

#include "support/copy_case.hpp"
#include "support/fresh_process.hpp"
#include "support/refusal.hpp"

namespace restride::test {
namespace {

struct threads : testing::Test {
  void TearDown() override { set_cpu_threads(0); }
};

bool large_transpose_is_right() {
  const layout matrix = layout{dtype::float32, {700, 600}}.permute({1, 0});
  return check_copy(stream{device::cpu()}, {matrix, {dtype::float32, matrix.shape()}});
}

TEST_F(threads, one_thread_is_the_callers) {
  set_cpu_threads(1);
  EXPECT_EQ(cpu_threads(), 1);
  std::atomic<int> by_caller{0};
  detail::cpu::parallel_for(10'000, [&, caller = std::this_thread::get_id()](std::int64_t) {
    if (std::this_thread::get_id() == caller) ++by_caller;
  });
  EXPECT_EQ(by_caller, 10'000);
  EXPECT_TRUE(large_transpose_is_right());
}

TEST_F(threads, two_threads_work_at_once) {
  set_cpu_threads(2);
  if (cpu_threads() < 2) GTEST_SKIP() << "needs two cores";
  std::atomic<int> started{0};
  // Neither returns until the other has started.
  detail::cpu::parallel_for(2, [&](std::int64_t) {
    for (++started; started < 2;) std::this_thread::yield();
  });
}

TEST_F(threads, a_long_task_holds_back_no_other) {
  set_cpu_threads(2);
  if (cpu_threads() < 2) GTEST_SKIP() << "needs two cores";
  constexpr std::int64_t tasks = 2 * detail::cpu::tasks_per_thread;
  for (std::int64_t long_task = 0; long_task < tasks; ++long_task) {
    std::atomic<int> started{0};
    int started_meanwhile = 0;
    detail::cpu::parallel_for(tasks, [&](std::int64_t task) {
      ++started;
      if (task != long_task) return;
      const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{20};
      while (started < tasks && std::chrono::steady_clock::now() < deadline) {
        std::this_thread::yield();
      }
      started_meanwhile = started;
    });
    ASSERT_EQ(started_meanwhile, tasks) << "while task " << long_task << " ran";
  }
}

TEST_F(threads, the_count_is_capped_restored_and_never_negative) {
  const int usual = cpu_threads();
  set_cpu_threads(1'000'000);
  EXPECT_LE(cpu_threads(), static_cast<int>(std::thread::hardware_concurrency()));
  set_cpu_threads(1);
  EXPECT_REFUSED(set_cpu_threads(-1), argument_error, "set_cpu_threads");
  set_cpu_threads(0);
  EXPECT_EQ(cpu_threads(), usual);
}

TEST_F(threads, the_environment_gives_the_default) {
  // This style starts the program afresh, so the variable has not been read yet.
  RESTRIDE_DIE_IN_A_FRESH_PROCESS();
  const auto exit_with_count = [](const char* value) {
    setenv("RESTRIDE_NUM_THREADS", value, 1);
    try {
      _exit(cpu_threads());
    } catch (const argument_error&) {
      _exit(200);
    }
  };
  EXPECT_EXIT(exit_with_count("1"), testing::ExitedWithCode(1), "");
  EXPECT_EXIT(exit_with_count("2x"), testing::ExitedWithCode(200), "");
}

TEST_F(threads, a_forked_child_copies_after_its_parent_has) {
  ASSERT_TRUE(large_transpose_is_right());
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) _exit(large_transpose_is_right() ? 0 : 1);
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(large_transpose_is_right());
}

TEST_F(threads, a_forked_child_leads_a_team_alone) {
  set_cpu_threads(2);
  if (cpu_threads() < 2) GTEST_SKIP() << "needs two cores";
  std::atomic<bool> was_helped{false};
  const auto help = [&] {
    was_helped = true;
    was_helped.notify_one();
  };
  detail::cpu::lead_team(1, [&] { was_helped.wait(false); }, help);
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    was_helped = false;
    bool has_led = false;
    detail::cpu::lead_team(1, [&] { has_led = true; }, help);
    _exit(has_led && !was_helped && cpu_threads() == 1 ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST_F(threads, a_helper_that_is_still_queued_at_exit_is_no_leak) {
  set_cpu_threads(2);
  if (cpu_threads() < 2) GTEST_SKIP() << "needs two cores";
  RESTRIDE_DIE_IN_A_FRESH_PROCESS();
  const auto exit_with_a_queued_helper = [] {
    static std::atomic<bool> is_worker_taken{false};
    const auto stay = [] {
      while (true) pause();
    };
    std::thread{[=] {
      detail::cpu::lead_team(1, stay, [=] {
        is_worker_taken = true;
        is_worker_taken.notify_one();
        stay();
      });
    }}.detach();
    is_worker_taken.wait(false);
    // On a thread that ends, so that no stack is left with the team's address.
    std::thread{[] { detail::cpu::lead_team(1, [] {}, [] {}); }}.join();
    std::exit(0);  // Unlike `_exit`, it runs the sanitizer's check.
  };
  EXPECT_EXIT(exit_with_a_queued_helper(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace restride::test
