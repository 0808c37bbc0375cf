#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "plan/copy/cpu/cpu_plan.hpp"

namespace restride::detail::cpu {

/// Consecutive cache lines, by any address in the first.
struct line_range {
  const std::byte* first;
  std::int64_t count;
};

/// Prefetches ranges of lines, a few at a time between pieces of other work. Issued all at once
/// they would fill the core's miss buffers and stall it, and memory would then idle while it
/// computes.
class read_ahead {
 public:
  read_ahead() = default;
  /// The ranges hold `lines`, and `work` is the sum of the arguments of the calls to `advance`.
  read_ahead(std::span<const line_range> ranges, std::int64_t lines, std::int64_t work)
      : next_{ranges.data()}, end_{next_ + ranges.size()}, rate_{divide_up(lines * unit, work)} {}

  [[gnu::always_inline]] void advance(std::int64_t work) {
    std::int64_t credit = credit_ + work * rate_;
    line_range range = range_;
    while (credit > 0) {
      if (range.count >= burst) {
        for (int i = 0; i < burst; ++i) __builtin_prefetch(range.first + i * line_bytes);
        range = {range.first + burst * line_bytes, range.count - burst};
        credit -= burst * unit;
      } else if (range.count > 0) {
        __builtin_prefetch(range.first);
        range = {range.first + line_bytes, range.count - 1};
        credit -= unit;
      } else if (next_ != end_) {
        range = *next_++;
      } else {
        credit = rate_ = 0;
      }
    }
    credit_ = credit;
    range_ = range;
  }

 private:
  static constexpr int burst = 4;
  /// The credit for one line.
  static constexpr std::int64_t unit = 1 << 20;

  line_range range_{};
  const line_range* next_ = nullptr;
  const line_range* end_ = nullptr;
  std::int64_t rate_ = 0;  ///< The credit for one unit of work.
  std::int64_t credit_ = 0;
};

}  // namespace restride::detail::cpu
