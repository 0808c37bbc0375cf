#pragma once

// A copy that fits the cache is timed on many arrays in turn, so that each is cold, as in a program
// that does other work between its copies.

#include <cstdint>
#include <functional>

#include <restride/any_view.hpp>

#include "cli/bench/copy_case.hpp"
#include "cli/bench/timing.hpp"

namespace restride::cli::bench {

/// Where a case's arrays lie in the buffers for sources and for guarded destinations.
struct array_sets {
  explicit array_sets(const copy_case& job);

  std::int64_t count;  ///< 1 unless the case is timed cold.
  std::int64_t source_spacing;
  std::int64_t destination_spacing;
};

/// Queues `queue_set` for every set. On CUDA that is one graph, which leaves the host's time out.
launcher for_every_set(const stream& s, const array_sets& sets,
                       const std::function<void(std::int64_t)>& queue_set);

/// The plain copy of one set's bytes. In a CUDA graph it is a kernel, since memcpy is slower there.
void queue_plain_copy(const stream& s, const array_sets& sets, const any_const_view& source,
                      const any_view& destination);

}  // namespace restride::cli::bench
