#pragma once

// The OpenMP runtime that the program has loaded, if any. restride links to none.

#include <cstdint>
#include <functional>

namespace restride::detail::cpu::openmp {

[[nodiscard]] bool is_present();

/// The threads of the caller's team if they are bound to cores, and otherwise 0. Binding leaves the
/// first thread a single core, which any thread that it starts would have to share.
[[nodiscard]] int bound_threads();

/// Whether the caller's team has just so many threads, and can be used although the program has not
/// asked for that. If so, the team is ended before the next `fork`, whose child would wait for it.
[[nodiscard]] bool borrow_team(int threads);

/// Calls `work(i)` for each `i` in [0, count) on the caller's team, and rethrows the first failure.
void parallel_for(int threads, std::int64_t count, std::int64_t grain,
                  const std::function<void(std::int64_t)>& work);

/// Unless its threads are bound, the team is then borrowed, whatever its size.
[[nodiscard]] bool can_lead_team();
/// As `cpu::lead_team`, but `lead` does not throw either.
void lead_team(int helpers, const std::function<void()>& lead, const std::function<void()>& help);

}  // namespace restride::detail::cpu::openmp
