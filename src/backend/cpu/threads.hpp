#pragma once

#include <cstdint>
#include <functional>

#include <restride/export.hpp>

namespace restride::detail::cpu {

/// How many threads `parallel_for` may use.
RESTRIDE_EXPORT int thread_count();

/// Calls `work(i)` for each `i` in [0, count), on any threads and in any order, and waits.
RESTRIDE_EXPORT void parallel_for(std::int64_t count,
                                  const std::function<void(std::int64_t)>& work);

}  // namespace restride::detail::cpu
