#pragma once

#include <functional>
#include <vector>

#include <restride/stream.hpp>

namespace restride::cli::bench {

/// Queues the same work on a stream each time it is called.
using launcher = std::function<void()>;

struct device_times {
  double operation = 0;
  double baseline = 0;
};

/// One sample of the seconds for a launch, by the device's clock.
double time_batch(const stream& s, int launches, const launcher& launch);

/// Seconds for one launch of each, by the device's clock: the median of several batches, after a
/// warm-up. Their batches alternate, so that a drifting clock speed or a busy neighbour slows both.
device_times time_on_device(const stream& s, const launcher& operation, const launcher& baseline);

/// The same, beside the fastest of several baselines.
device_times time_on_device(const stream& s, const launcher& operation,
                            const std::vector<launcher>& baselines);

/// The median of the seconds that each of `calls` launches takes to return, from an idle stream.
double time_on_host(const stream& s, const launcher& operation, int calls);

}  // namespace restride::cli::bench
