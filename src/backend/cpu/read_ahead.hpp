#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "plan/cpu/cpu_plan.hpp"

namespace restride::detail::cpu {

/// Prefetches a list of cache lines, spread evenly over other work. Issued all at once they would
/// fill the core's miss buffers and stall it, and memory would then idle while it computes.
///
/// A loop works on a local copy, or the compiler must assume that each store changes it.
class read_ahead {
 public:
  read_ahead() = default;
  /// `work` is the sum of the arguments of the calls to `advance` to come.
  read_ahead(std::span<const std::byte* const> lines, std::int64_t work)
      : next_{lines.data()}, end_{lines.data() + lines.size()}, credit_{0} {
    // A round interval makes a short pattern of branches, which the processor learns.
    const std::int64_t exact = work / std::max<std::int64_t>(std::ssize(lines), 1);
    interval_ = std::max(exact / round_bytes * round_bytes, round_bytes / 2);
  }

  /// Reports work on a few lines' worth of bytes.
  [[gnu::always_inline]] void advance(std::int64_t bytes) {
    for (credit_ -= bytes; credit_ < 0; credit_ += interval_) {
      if (next_ == end_) {
        credit_ = endless;
        return;
      }
      __builtin_prefetch(*next_++);
    }
  }

  void finish() {
    while (next_ != end_) __builtin_prefetch(*next_++);
  }

 private:
  static constexpr std::int64_t round_bytes = line_bytes / 2;
  static constexpr std::int64_t endless = std::numeric_limits<std::int64_t>::max();

  const std::byte* const* next_ = nullptr;
  const std::byte* const* end_ = nullptr;
  std::int64_t interval_ = 0;  ///< The work between two prefetches.
  std::int64_t credit_ = endless;
};

}  // namespace restride::detail::cpu
