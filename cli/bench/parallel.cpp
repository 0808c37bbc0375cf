#include "cli/bench/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace restride::cli::bench {

void parallel_for(std::int64_t count, std::int64_t grain,
                  const std::function<void(std::int64_t, std::int64_t)>& work) {
  std::atomic<std::int64_t> next{0};
  const auto take_pieces = [&] {
    for (auto begin = next.fetch_add(grain); begin < count; begin = next.fetch_add(grain)) {
      work(begin, std::min(begin + grain, count));
    }
  };
  const auto threads = std::min<std::int64_t>(std::thread::hardware_concurrency(), count / grain);
  // They are joined on return, so no idle thread competes with what is timed next.
  std::vector<std::jthread> helpers;
  for (std::int64_t i = 1; i < threads; ++i) helpers.emplace_back(take_pieces);
  take_pieces();
}

}  // namespace restride::cli::bench
