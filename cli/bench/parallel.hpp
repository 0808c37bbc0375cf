#pragma once

#include <cstdint>
#include <functional>

namespace restride::cli::bench {

/// Calls `work(begin, end)` on every core, for pieces of [0, count) that start at the multiples of
/// `grain`. `work` must not throw.
void parallel_for(std::int64_t count, std::int64_t grain,
                  const std::function<void(std::int64_t, std::int64_t)>& work);

}  // namespace restride::cli::bench
