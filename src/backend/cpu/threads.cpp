#include "backend/cpu/threads.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>
#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <restride/error.hpp>
#include <restride/threads.hpp>

#include "backend/cpu/openmp.hpp"
#include "platform/arithmetic.hpp"
#include "platform/float_mode.hpp"
#include "platform/fork.hpp"

namespace restride {
namespace {

std::atomic<int> chosen_count{0};
thread_local interruption_check* latest_check = nullptr;
thread_local int team_count = 0;  // Of the latest `openmp_team`, if there is one.

// A child has none of the workers, and one of them may have held a lock of oneTBB's.
using workers = detail::fork_watch<tbb::task_arena>;

int core_count() {
  static const int count = tbb::info::default_concurrency();
  return count;
}

/// 0 for no limit.
int read_limit() {
  const char* const variable = std::getenv("RESTRIDE_NUM_THREADS");
  const std::string text = variable != nullptr ? variable : "";
  if (text.empty()) return 0;
  int count = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, count);
  if (parsed.ec != std::errc{} || parsed.ptr != end || count < 0) {
    throw argument_error{
        fmt::format("cpu_threads: RESTRIDE_NUM_THREADS is '{}', not a number of threads", text)};
  }
  return count;
}

/// 0 if the work is for oneTBB's threads.
int openmp_threads() {
  namespace openmp = detail::cpu::openmp;
  const int count = team_count != 0 ? team_count : openmp::bound_threads();
  return count != 0 && openmp::is_present() ? count : 0;
}

/// Arenas of our own leave the rest of the program's use of oneTBB alone. Each starts on first use,
/// and is never destroyed, so that static destructors can still copy.
tbb::task_arena& arena_of(int threads) {
  static auto* const arenas = [] {
    workers::note_start();
    auto* const list = new std::vector<tbb::task_arena>;
    list->reserve(core_count());
    for (int count = 1; count <= core_count(); ++count) list->emplace_back(count);
    return list;
  }();
  return (*arenas)[threads - 1];
}

}  // namespace

int cpu_threads() {
  if (team_count == 1 || workers::is_inherited()) return 1;
  int limit = chosen_count;
  if (limit == 0) {
    static const int default_limit = read_limit();
    limit = default_limit;
  }
  int count = openmp_threads();
  if (count == 0) count = team_count == 0 ? core_count() : std::min(team_count, core_count());
  return limit == 0 ? count : std::min(limit, count);
}

detail::openmp_team::openmp_team(int count) noexcept
    : outer_count_{std::exchange(team_count, count)} {}

detail::openmp_team::~openmp_team() {
  team_count = outer_count_;
}

void set_cpu_threads(int count) {
  if (count < 0) {
    throw argument_error{fmt::format("set_cpu_threads: the count, {}, is negative", count)};
  }
  chosen_count = count;
}

interruption_check::interruption_check(void (*check)()) noexcept
    : check_{check}, outer_{std::exchange(latest_check, this)} {}

interruption_check::~interruption_check() {
  latest_check = outer_;
}

void interruption_check::run_if_due() {
  interruption_check* const latest = latest_check;
  if (latest == nullptr) return;
  const auto now = std::chrono::steady_clock::now();
  if (latest->last_.time_since_epoch().count() == 0) latest->last_ = now;
  if (now - latest->last_ < std::chrono::milliseconds{50}) return;
  latest->last_ = now;
  latest->check_();
}

namespace detail::cpu {

int thread_count() {
  return cpu_threads();
}

void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& work) {
  const int threads = count > 1 ? thread_count() : 1;
  const auto checked = [&](std::int64_t i) {
    if (count > 1) interruption_check::run_if_due();
    work(i);
  };
  if (threads == 1) {
    for (std::int64_t i = 0; i < count; ++i) checked(i);
    return;
  }
  const std::int64_t grain = divide_up(count, threads * tasks_per_thread);
  if (openmp_threads() != 0) return openmp::parallel_for(threads, count, grain, std::ref(checked));
  // An arena gives its threads the floating-point mode of its first caller, for good.
  const default_float_mode mode;
  // oneTBB's default splits a range only between calls, so a long call would hold back the rest.
  using range = tbb::blocked_range<std::int64_t>;
  const range all(0, count, grain);
  const auto run = [&](const range& some) {
    for (std::int64_t i = some.begin(); i < some.end(); ++i) checked(i);
  };
  arena_of(threads).execute([&] {
    // While it waits, the caller must not pick up the work of another, perhaps much longer, call.
    tbb::this_task_arena::isolate([&] { tbb::parallel_for(all, run, tbb::simple_partitioner{}); });
  });
}

}  // namespace detail::cpu
}  // namespace restride
