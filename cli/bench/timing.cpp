#include "cli/bench/timing.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <vector>

namespace restride::cli::bench {
namespace {

constexpr int batches = 7;
/// A thousand times the resolution of a GPU's events.
constexpr double batch_seconds = 2e-3;
/// Well short of what fills a driver's queue.
constexpr double most_launches_in_batch = 100;

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// Warms up, and returns how many launches make a batch.
int size_batch(const stream& s, const launcher& launch) {
  const double wanted = std::ceil(batch_seconds / time_batch(s, 1, launch));
  return static_cast<int>(std::clamp(wanted, 1.0, most_launches_in_batch));
}

}  // namespace

double time_batch(const stream& s, int launches, const launcher& launch) {
  // The device works on this one while the rest are queued, so it never waits for the host inside
  // the timed span. A CPU stream has no queue.
  if (!s.device().is_cpu()) launch();
  const event start = s.record();
  for (int i = 0; i < launches; ++i) launch();
  return s.record().seconds_since(start) / launches;
}

device_times time_on_device(const stream& s, const launcher& operation, const launcher& baseline) {
  return time_on_device(s, operation, std::vector{baseline});
}

device_times time_on_device(const stream& s, const launcher& operation,
                            const std::vector<launcher>& baselines) {
  struct contender {
    const launcher* launch;
    int launches;
    std::vector<double> seconds;
  };
  std::vector<contender> all;
  all.reserve(baselines.size() + 1);
  for (const launcher& baseline : baselines)
    all.push_back({&baseline, size_batch(s, baseline), {}});
  all.push_back({&operation, size_batch(s, operation), {}});
  for (int batch = 0; batch < batches; ++batch) {
    for (contender& next : all) next.seconds.push_back(time_batch(s, next.launches, *next.launch));
  }
  device_times times{.operation = median(all.back().seconds), .baseline = INFINITY};
  all.pop_back();
  for (const contender& baseline : all) {
    times.baseline = std::min(times.baseline, median(baseline.seconds));
  }
  return times;
}

double time_on_host(const stream& s, const launcher& operation, int calls) {
  using clock = std::chrono::steady_clock;
  std::vector<double> seconds(calls);
  s.synchronize();
  for (double& taken : seconds) {
    const auto start = clock::now();
    operation();
    taken = std::chrono::duration<double>(clock::now() - start).count();
  }
  return median(seconds);
}

}  // namespace restride::cli::bench
