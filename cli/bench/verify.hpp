#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "cli/bench/copy_case.hpp"

namespace restride::cli::bench {

/// The bytes on each side of a destination that a copy must leave alone. A whole page keeps the
/// destination aligned as a fresh array is.
inline constexpr std::int64_t guard_bytes = 4096;

/// The size of a destination with its two guards.
inline std::int64_t guarded_bytes(const copy_case& job) {
  return job.destination_bytes() + 2 * guard_bytes;
}

/// Fills a destination and its guards with a byte that shows what was left unwritten.
void poison(const copy_case& job, std::byte* guarded);

/// Compares every element with a naive reference that uses nothing of the library's copy, and
/// checks the guards. Describes the first fault, if there is one.
std::optional<std::string> find_fault(const copy_case& job, const std::byte* stored,
                                      const std::byte* guarded);

}  // namespace restride::cli::bench
