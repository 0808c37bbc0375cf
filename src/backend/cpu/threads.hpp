#pragma once

#include <cstdint>
#include <functional>

#include <restride/export.hpp>

namespace restride::detail::cpu {

/// Enough that a thread which starts late, or shares its core, does not hold up the rest.
/// `parallel_for` hands out this many singly, and more in groups.
inline constexpr std::int64_t tasks_per_thread = 16;

/// How many threads `parallel_for` may use.
RESTRIDE_EXPORT int thread_count();

/// Calls `work(i)` for each `i` in [0, count), on any threads and in any order, and waits.
RESTRIDE_EXPORT void parallel_for(std::int64_t count,
                                  const std::function<void(std::int64_t)>& work);

/// One turn of a short busy wait.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#endif
}

/// Runs `lead` on the calling thread, and meanwhile `help` on up to `helpers` others, as they
/// become free. It returns once `lead` has, and each `help` that had started by then. `help` does
/// not throw.
RESTRIDE_EXPORT void lead_team(int helpers, const std::function<void()>& lead,
                               const std::function<void()>& help);

}  // namespace restride::detail::cpu
