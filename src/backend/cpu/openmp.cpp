#include "backend/cpu/openmp.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <utility>

#include <restride/threads.hpp>

#include "platform/float_mode.hpp"
#include "platform/fork.hpp"
#include "platform/library.hpp"

namespace restride::detail::cpu::openmp {
namespace {

/// GCC's names, which LLVM's and Intel's runtimes have too.
struct runtime {
  void (*parallel)(void (*body)(void*), void* data, unsigned threads, unsigned flags) = nullptr;
  int (*max_threads)() = nullptr;
  int (*binding)() = nullptr;
  int (*end_teams)(int how) = nullptr;  ///< Null before OpenMP 5.

  bool find() {
    look_up(nullptr, "omp_pause_resource_all", end_teams);
    return look_up(nullptr, "GOMP_parallel", parallel) &&
           look_up(nullptr, "omp_get_max_threads", max_threads) &&
           look_up(nullptr, "omp_get_proc_bind", binding);
  }
};

// A child of `fork` lacks the team, and would wait for it for ever.
using team_watch = fork_watch<runtime>;
[[maybe_unused]] const bool watches_forks = (team_watch::note_start(), true);

/// It is looked for once for each `Purpose`, when that first comes up.
template <class Purpose>
const runtime* loaded_runtime() {
  static runtime functions;
  static const bool is_found = functions.find();
  return is_found && !team_watch::is_inherited() ? &functions : nullptr;
}

struct for_a_team;
struct for_the_default;
struct for_transfers;

thread_local const runtime* lender = nullptr;

void end_borrowed_team() {
  constexpr int keeping_settings = 1;  // omp_pause_soft
  if (lender != nullptr) std::exchange(lender, nullptr)->end_teams(keeping_settings);
}

bool borrow_from(const runtime* found) {
  if (found == nullptr || found->end_teams == nullptr) return false;
  // Any thread but the first would get a team of its own. A child that loaded restride only after
  // the fork may have inherited a team all the same.
  thread_local const bool is_safe = gettid() == getpid() && !may_be_forked();
  static const bool ends_at_fork = pthread_atfork(end_borrowed_team, nullptr, nullptr) == 0;
  if (is_safe && ends_at_fork) lender = found;
  return is_safe && ends_at_fork;
}

struct shared_loop {
  std::int64_t count;
  std::int64_t grain;
  const std::function<void(std::int64_t)>& work;
  std::atomic<std::int64_t> next{0};
  std::atomic_flag has_failed{};
  std::exception_ptr failure{};

  static void take_part(void* self) noexcept {
    auto& loop = *static_cast<shared_loop*>(self);
    const default_float_mode mode;
    const openmp_team alone{1};
    try {
      for (std::int64_t first = 0; (first = loop.next.fetch_add(loop.grain)) < loop.count;) {
        for (auto i = first; i < std::min(first + loop.grain, loop.count); ++i) loop.work(i);
      }
    } catch (...) {
      loop.next = loop.count;
      if (!loop.has_failed.test_and_set()) loop.failure = std::current_exception();
    }
  }
};

}  // namespace

bool is_present() {
  return loaded_runtime<for_a_team>() != nullptr;
}

int bound_threads() {
  const runtime* const found = loaded_runtime<for_the_default>();
  return found != nullptr && found->binding() != 0 ? found->max_threads() : 0;
}

bool borrow_team(int threads) {
  const runtime* const found = loaded_runtime<for_a_team>();
  return found != nullptr && found->max_threads() == threads && borrow_from(found);
}

void parallel_for(int threads, std::int64_t count, std::int64_t grain,
                  const std::function<void(std::int64_t)>& work) {
  shared_loop loop{count, grain, work};
  loaded_runtime<for_a_team>()->parallel(shared_loop::take_part, &loop, threads, 0);
  if (loop.failure) std::rethrow_exception(loop.failure);
}

bool can_lead_team() {
  const runtime* const found = loaded_runtime<for_transfers>();
  return (found != nullptr && found->binding() != 0) || borrow_from(found);
}

void lead_team(int helpers, const std::function<void()>& lead, const std::function<void()>& help) {
  std::atomic<int> joined{0};
  auto take_part = [&, leader = std::this_thread::get_id()] {
    if (std::this_thread::get_id() == leader) return lead();
    if (joined++ < helpers) help();
  };
  const auto call = [](void* body) { (*static_cast<decltype(take_part)*>(body))(); };
  // A smaller team than the usual one would make the runtime end the other threads.
  loaded_runtime<for_transfers>()->parallel(call, &take_part, 0, 0);
}

}  // namespace restride::detail::cpu::openmp
