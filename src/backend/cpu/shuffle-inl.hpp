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

/// Makes the same 16 bytes of every period, one period in each block of a vector. The last vector
/// overlaps the one before. In a `Packed` result a period is just those 16 bytes.
template <int Windows, bool Packed, class D>
HWY_INLINE void shuffle_vector(D d, const shuffle_table& table, const shuffle_window* windows,
                               const std::byte* source, std::int64_t steps, std::byte* result) {
  constexpr std::int64_t blocks = hn::MaxLanes(d) / window_bytes;
  hn::Vec<D> picks[Windows];
  std::int64_t offsets[Windows];
#pragma GCC unroll 16
  for (int i = 0; i < Windows; ++i) {
    const shuffle_window& window =
        windows[Windows <= 4 ? i : std::min<std::int64_t>(i, table.windows_per_vector - 1)];
    picks[i] = hn::LoadDup128(d, window.picks.data());
    offsets[i] = window.source;
  }
  // In a row of under two periods, the second overlaps the first.
  const std::int64_t period = std::min(table.steps, steps - table.steps);
  const std::int64_t source_stride = period * table.step_stride;
  const std::int64_t result_stride = Packed ? window_bytes : period * table.step_bytes;
  const auto make = [&](const std::byte* from, std::byte* into) HWY_ATTR {
    auto vector = hn::Zero(d);
#pragma GCC unroll 16
    for (int i = 0; i < Windows; ++i) {
      const auto window = load_blocks(d, from + offsets[i], source_stride);
      vector = hn::Or(vector, hn::TableLookupBytesOr0(window, picks[i]));
    }
    if constexpr (Packed) {
      store(vector, into);
    } else {
      store_blocks(d, vector, into, result_stride);
    }
  };
  const std::int64_t last_step = steps - table.steps - (blocks - 1) * period;
  const std::byte* const last_source = source + last_step * table.step_stride;
  std::byte* const last_result = result + last_step * table.step_bytes;
#pragma GCC unroll 2
  for (; result < last_result; result += blocks * result_stride, source += blocks * source_stride) {
    make(source, result);
  }
  make(last_source, last_result);
}

template <int Windows, bool Packed>
void shuffle(const shuffle_table& table, const std::byte* source, std::int64_t steps,
             std::byte* result) {
  if constexpr (Packed) {
    if (steps < 2 * table.steps) return shuffle<Windows, false>(table, source, steps, result);
  }
  // Wider vectors would gain nothing: each block needs a load of its own.
  const hn::CappedTag<std::uint8_t, 2 * window_bytes> d;
  const std::int64_t period_bytes = Packed ? window_bytes : table.steps * table.step_bytes;
  const shuffle_window* windows = table.windows.data();
  for (std::int64_t at = 0; at < period_bytes; at += window_bytes) {
    shuffle_vector<Windows, Packed>(d, table, windows, source, steps,
                                    result + std::min(at, period_bytes - window_bytes));
    windows += table.windows_per_vector;
  }
}

inline shuffle_kernel shuffle_for(const shuffle_table& table) {
  const std::int64_t windows = table.windows_per_vector;
  const bool packed = table.steps * table.step_bytes == window_bytes;
  return windows == 1    ? (packed ? shuffle<1, true> : shuffle<1, false>)
         : windows == 2  ? (packed ? shuffle<2, true> : shuffle<2, false>)
         : windows == 3  ? (packed ? shuffle<3, true> : shuffle<3, false>)
         : windows == 4  ? (packed ? shuffle<4, true> : shuffle<4, false>)
         : windows <= 6  ? shuffle<6, false>
         : windows <= 8  ? shuffle<8, false>
         : windows <= 12 ? shuffle<12, false>
                         : shuffle<window_bytes, false>;
}

#endif

}  // namespace restride::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
