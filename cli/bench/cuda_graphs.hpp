#pragma once

// What timing in a CUDA graph needs beyond the library. A build without CUDA has none of it.

#include <cstdint>

#include "cli/bench/timing.hpp"

namespace restride::cli::bench {

/// Captures what `queue` puts on the stream, and gives what replays it there.
launcher capture_graph(const stream& s, const launcher& queue);

/// Queues an elementwise kernel of the usual kind, which negates whole vectors of 32-bit integers.
void queue_plain_kernel(const stream& s, const void* source, void* destination, std::int64_t bytes);

}  // namespace restride::cli::bench
