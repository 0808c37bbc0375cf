#include "backend/cpu/threads.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <fmt/core.h>
#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/tbb_allocator.h>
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
thread_local bool is_beside_openmp = false;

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

using std::chrono::steady_clock;

/// Many callers can share oneTBB's threads. But OpenMP's spin for milliseconds after another
/// library's loop, and keep ours from starting. While that is so, they are the ones to use.
class openmp_watch {
 public:
  [[nodiscard]] bool holds_the_cores(steady_clock::time_point now) const {
    return now < spins_until_ && now > avoided_until_;
  }

  /// Any thread but the first would get a team of its own.
  void note_missing_helpers(steady_clock::time_point start) {
    if (steady_clock::now() - start > time_to_wake && gettid() == getpid())
      spins_until_ = steady_clock::now() + spin;
  }
  /// A team waits for its last thread, which may have no core for a whole time slice.
  void note_team(steady_clock::duration waited) {
    spins_until_ = steady_clock::now() + spin;
    if (waited > 2 * time_to_wake)
      avoided_until_ = steady_clock::now() + std::chrono::milliseconds{250};
  }

 private:
  static constexpr std::chrono::milliseconds spin{2};
  static constexpr std::chrono::microseconds time_to_wake{80};

  steady_clock::time_point spins_until_{};
  steady_clock::time_point avoided_until_{};
};

/// Its tasks may start long after the call that made it has returned, and then do nothing.
class helper_team : public std::enable_shared_from_this<helper_team> {
 public:
  helper_team(tbb::task_arena& arena, int size, const std::function<void()>& help)
      : arena_{arena}, size_{size}, help_{help} {}

  /// Each helper starts two more, so that the leader pays for waking only one.
  void start(int helper) {
    if (helper >= size_) return;
    arena_.enqueue([self = shared_from_this(), helper] {
      ++self->helping_;
      if (!self->is_disbanded_) self->take_part(helper);
      --self->helping_;
    });
  }

  /// Gives how many have helped.
  int disband() {
    is_disbanded_ = true;
    constexpr int patience = 4096;
    for (int turn = 0; helping_ != 0; ++turn)
      turn < patience ? detail::cpu::relax() : std::this_thread::yield();
    return helped_;
  }

 private:
  void take_part(int helper) noexcept {
    try {
      start(2 * helper + 1);
      start(2 * helper + 2);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the team is just smaller.
    }
    ++helped_;
    help_();
  }

  tbb::task_arena& arena_;
  int size_;
  const std::function<void()>& help_;
  std::atomic<int> helping_{0};
  std::atomic<int> helped_{0};
  std::atomic<bool> is_disbanded_{false};
};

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

detail::beside_openmp::beside_openmp(bool is_so) noexcept
    : was_so_{std::exchange(is_beside_openmp, is_so)} {}

detail::beside_openmp::~beside_openmp() {
  is_beside_openmp = was_so_;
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
  if (is_beside_openmp && openmp::borrow_team(threads)) {
    workers::note_start();  // Children keep to one thread, whoever's the parent used.
    return openmp::parallel_for(threads, count, grain, std::ref(checked));
  }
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

void lead_team(int helpers, const std::function<void()>& lead, const std::function<void()>& help) {
  const int threads = thread_count();
  helpers = std::min(helpers, threads - 1);
  if (helpers <= 0) return lead();
  std::exception_ptr failure;
  const auto guarded_lead = [&] {
    try {
      lead();
    } catch (...) {
      failure = std::current_exception();
    }
  };
  thread_local openmp_watch watch;
  const steady_clock::time_point start = steady_clock::now();
  if ((watch.holds_the_cores(start) || openmp::bound_threads() != 0) && openmp::can_lead_team()) {
    steady_clock::duration led{};
    const auto timed_lead = [&] {
      const steady_clock::time_point own_start = steady_clock::now();
      guarded_lead();
      led = steady_clock::now() - own_start;
    };
    openmp::lead_team(helpers, std::ref(timed_lead), help);
    watch.note_team(steady_clock::now() - start - led);
  } else {
    // Its queued tasks own it. A leak checker cannot see into oneTBB's memory, where they are.
    const auto team =
        std::allocate_shared<helper_team>(tbb::tbb_allocator<helper_team>{},
                                          arena_of(std::min(threads, core_count())), helpers, help);
    team->start(0);
    guarded_lead();
    if (2 * team->disband() < helpers) watch.note_missing_helpers(start);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace detail::cpu
}  // namespace restride
