#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "plan/copy/cpu/cpu_plan.hpp"

namespace restride::detail::cpu {

[[gnu::always_inline]] inline void prefetch(const std::byte* at, std::int64_t ahead) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the array, where a pointer may not.
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(at) + ahead));
}

/// Memory idles between longer pieces of work, and shorter ones cost too much to count.
inline constexpr std::int64_t burst_bytes = 1024;

/// Runs of lines that are prefetched side by side, a line of each at a time. The processor's own
/// prefetcher then follows them all: on Zen 3, four long runs arrive half as fast again as one.
struct alignas(line_bytes) line_bundle {
  static constexpr int runs = 4;

  std::array<const std::byte*, runs> first;  ///< Any address in the first line of each.
  std::int64_t stride;
  std::int64_t end;  ///< From `first`, a multiple of `stride`.
};

/// Prefetches bundles, a few lines at a time between pieces of other work. Issued all at once they
/// would fill the core's miss buffers and stall it, and memory would then idle while it computes.
class read_ahead {
 public:
  read_ahead() = default;
  /// The bundles take `turns`, and `work` is the sum of the arguments of the calls to `advance`.
  read_ahead(std::span<const line_bundle> bundles, std::int64_t turns, std::int64_t work)
      : next_{bundles.data()}, end_{next_ + bundles.size()}, rate_{divide_up(turns * unit, work)} {}

  [[gnu::always_inline]] void advance(std::int64_t work) {
    const std::int64_t credit = credit_ + work * rate_;
    credit_ = credit & (unit - 1);
    std::int64_t at = at_;
    for (std::int64_t turns = credit >> unit_bits; turns != 0 && next_ != end_; ++next_, at = 0) {
      const std::byte* const first[] = {next_->first[0], next_->first[1], next_->first[2],
                                        next_->first[3]};
      const std::int64_t stride = next_->stride;
      const std::int64_t end = next_->end;
      do {
        for (const std::byte* const run : first) __builtin_prefetch(run + at);
        at += stride;
      } while (--turns != 0 && at != end);
      if (at != end) break;
    }
    at_ = at;
  }

 private:
  /// The credit for one turn.
  static constexpr int unit_bits = 20;
  static constexpr std::int64_t unit = 1 << unit_bits;

  const line_bundle* next_ = nullptr;
  const line_bundle* end_ = nullptr;
  std::int64_t at_ = 0;
  std::int64_t rate_ = 0;  ///< The credit for one unit of work.
  std::int64_t credit_ = unit - 1;
};

}  // namespace restride::detail::cpu
