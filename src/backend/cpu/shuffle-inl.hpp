// Runs a `shuffle_table`.

// Highway's guard, which lets this in once for each target.
#if defined(RESTRIDE_CPU_SHUFFLE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef RESTRIDE_CPU_SHUFFLE_INL
#undef RESTRIDE_CPU_SHUFFLE_INL
#else
#define RESTRIDE_CPU_SHUFFLE_INL
#endif

#include <algorithm>

#include "backend/cpu/vector_access-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::detail::cpu::HWY_NAMESPACE {

#if HWY_TARGET != HWY_SCALAR

/// Makes the same 16 bytes of each of `periods` periods, one period in each block of a vector. The
/// last vector overlaps the one before.
template <int Windows, class D>
HWY_INLINE void shuffle_vector(D d, const shuffle_window* windows, std::int64_t window_count,
                               const std::byte* source, std::int64_t source_stride,
                               std::byte* result, std::int64_t result_stride, std::int64_t periods,
                               read_ahead& ahead) {
  constexpr std::int64_t blocks = hn::MaxLanes(d) / window_bytes;
  hn::Vec<D> picks[Windows];
  std::int64_t offsets[Windows];
#pragma GCC unroll 16
  for (int i = 0; i < Windows; ++i) {
    const shuffle_window& window = windows[std::min<std::int64_t>(i, window_count - 1)];
    picks[i] = hn::LoadDup128(d, window.picks.data());
    offsets[i] = window.source;
  }
  const auto make = [&](const std::byte* from, std::byte* into) HWY_ATTR {
    auto vector = hn::Zero(d);
#pragma GCC unroll 16
    for (int i = 0; i < Windows; ++i) {
      const auto window = load_blocks(d, from + offsets[i], source_stride);
      vector = hn::Or(vector, hn::TableLookupBytesOr0(window, picks[i]));
    }
    store_blocks(d, vector, into, result_stride);
  };
  std::int64_t period = 0;
  if constexpr (Windows <= 4 && blocks > 1) {
    for (; period + 2 * blocks <= periods; period += 2 * blocks) {
      const std::byte* const from = source + period * source_stride;
      std::byte* const into = result + period * result_stride;
      make(from, into);
      make(from + blocks * source_stride, into + blocks * result_stride);
      ahead.advance(2 * blocks * window_bytes);
    }
  }
  for (; period < periods; period += blocks) {
    const std::int64_t first = std::min(period, periods - blocks);
    make(source + first * source_stride, result + first * result_stride);
    ahead.advance(blocks * window_bytes);
  }
}

template <int Windows, class D>
HWY_NOINLINE void shuffle_periods(const shuffle_table& table, const std::byte* source,
                                  std::int64_t periods, std::byte* result,
                                  read_ahead& shared_ahead) {
  const std::int64_t period_bytes = table.steps * table.step_bytes;
  const shuffle_window* windows = table.windows.data();
  read_ahead ahead = shared_ahead;
  for (std::int64_t at = 0; at < period_bytes; at += window_bytes) {
    shuffle_vector<Windows>(
        D{}, windows, table.windows_per_vector, source, table.steps * table.step_stride,
        result + std::min(at, period_bytes - window_bytes), period_bytes, periods, ahead);
    windows += table.windows_per_vector;
  }
  shared_ahead = ahead;
}

inline void shuffle(const shuffle_table& table, const std::byte* source, std::int64_t steps,
                    std::byte* result, read_ahead& ahead) {
  // Wider vectors would gain nothing: each block needs a load of its own.
  using wide = hn::CappedTag<std::uint8_t, 2 * window_bytes>;
  const std::int64_t windows = table.windows_per_vector;
  const auto run_one = shuffle_periods<window_bytes, hn::Full128<std::uint8_t>>;
  const auto run = steps < 2 * table.steps ? run_one
                   : windows == 1          ? shuffle_periods<1, wide>
                   : windows == 2          ? shuffle_periods<2, wide>
                   : windows == 3          ? shuffle_periods<3, wide>
                   : windows == 4          ? shuffle_periods<4, wide>
                   : windows <= 6          ? shuffle_periods<6, wide>
                   : windows <= 8          ? shuffle_periods<8, wide>
                   : windows <= 12         ? shuffle_periods<12, wide>
                                           : shuffle_periods<window_bytes, wide>;
  run(table, source, steps / table.steps, result, ahead);
  if (steps % table.steps != 0) {
    const std::int64_t last_periods = std::min<std::int64_t>(steps / table.steps, 2);
    const std::int64_t last = steps - last_periods * table.steps;
    run(table, source + last * table.step_stride, last_periods, result + last * table.step_bytes,
        ahead);
  }
}

#endif

}  // namespace restride::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
