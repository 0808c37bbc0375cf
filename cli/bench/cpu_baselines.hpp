#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "cli/bench/timing.hpp"

namespace restride::cli::bench {

/// Two plain copies on the threads that restride uses, written apart from it: `memcpy`, and one
/// with streaming stores. Which is faster depends on the size, the processor and the C library.
std::vector<launcher> cpu_baselines(const std::byte* source, std::byte* destination,
                                    std::int64_t bytes);

}  // namespace restride::cli::bench
