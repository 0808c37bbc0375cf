// Highway includes this file once for each target.

#include "backend/cpu/mapped/recipe_kernel.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "backend/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/mapped/recipe_kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backend/cpu/vector_access-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace restride::detail::cpu::HWY_NAMESPACE {
namespace {

using i64 = std::int64_t;

template <i64 Piece, class From, class To>
HWY_INLINE void move_runs(From from, To to, i64 count, i64 bytes) {
  if (bytes == Piece) {
#pragma GCC unroll 4
    for (i64 i = 0; i < count; ++i) move<Piece>(from(i), to(i));
    return;
  }
  for (i64 i = 0; i < count; ++i) move_run<Piece, false>(from(i), to(i), bytes);
}

template <i64 Piece>
void move_segment(const segment& part, const input_cells& from, const result_cells& to, i64 count) {
  const auto even = [](auto cells, i64 offset) {
    return [first = cells.first + offset, cells](i64 i) { return first + i * cells.stride; };
  };
  const auto listed = [](auto cells, i64 offset) {
    return [=](i64 i) { return cells.first + (cells.list[i] * cells.stride + offset); };
  };
  if (from.list != nullptr) {
    move_runs<Piece>(listed(from, part.from), even(to, part.to), count, part.bytes);
  } else if (to.list != nullptr) {
    move_runs<Piece>(even(from, part.from), listed(to, part.to), count, part.bytes);
  } else if (from.are_packed(part.bytes) && to.are_packed(part.bytes)) {
    std::memcpy(to.first + part.to, from.first + part.from, count * part.bytes);
  } else {
    move_runs<Piece>(even(from, part.from), even(to, part.to), count, part.bytes);
  }
}

#if HWY_TARGET != HWY_SCALAR

/// One patch of every period of some cells.
struct patch_column {
  const patch_window* windows;
  i64 window_count;
  const input_cells* inputs;
  std::byte* result;
  i64 cell_bytes;
  i64 period;
  i64 count;
};

/// Each block of a vector serves one period, and the last vector overlaps the one before. Windows
/// with `OneStride` need fewer registers.
template <int Windows, bool OneStride>
void make_patches(const patch_column& column) {
  // Wider vectors would gain nothing: each block needs a load of its own.
  const hn::CappedTag<std::uint8_t, 2 * window_bytes> d;
  constexpr i64 blocks = hn::MaxLanes(d) / window_bytes;
  constexpr int walkers = OneStride ? 1 : Windows;
  const i64 gap = (blocks - 1) * std::min(column.period, column.count - column.period);
  hn::Vec<decltype(d)> picks[Windows];
  i64 offsets[Windows];
  input_cells sources[walkers];
#pragma GCC unroll 16
  for (int i = 0; i < Windows; ++i) {
    // Picking the same bytes twice changes nothing.
    const patch_window& window =
        column.windows[Windows <= 4 ? i : std::min<i64>(i, column.window_count - 1)];
    picks[i] = hn::LoadDup128(d, window.picks.data());
    if (i < walkers) sources[i] = column.inputs[window.input];
    offsets[i] = column.inputs[window.input].first - sources[i % walkers].first + window.source;
  }
  const i64 cell_bytes = column.cell_bytes;
  std::byte* result = column.result;
  const auto make_and_move = [&](i64 cells) HWY_ATTR {
    auto vector = hn::Zero(d);
#pragma GCC unroll 16
    for (int i = 0; i < Windows; ++i) {
      const input_cells& source = sources[i % walkers];
      const auto window = load_blocks(d, source.first + offsets[i], gap * source.stride);
      vector = hn::Or(vector, hn::TableLookupBytesOr0(window, picks[i]));
    }
    store_blocks(d, vector, result, gap * cell_bytes);
    for (input_cells& source : sources) source.first += cells * source.stride;
    result += cells * cell_bytes;
  };
  const i64 together = blocks * column.period;
  i64 left = column.count - column.period - gap;
  for (; left >= together; left -= together) make_and_move(together);
  if (left != 0) make_and_move(left);
  make_and_move(0);
}

template <bool OneStride>
HWY_INLINE auto patch_kernel(i64 windows) {
  return windows == 1    ? make_patches<1, true>
         : windows == 2  ? make_patches<2, OneStride>
         : windows == 3  ? make_patches<3, OneStride>
         : windows == 4  ? make_patches<4, OneStride>
         : windows <= 6  ? make_patches<6, OneStride>
         : windows <= 8  ? make_patches<8, OneStride>
         : windows <= 12 ? make_patches<12, OneStride>
                         : make_patches<window_bytes, OneStride>;
}

#endif

void follow_recipe(const recipe& cells, const input_cells* inputs, const result_cells& result,
                   i64 count, read_ahead& ahead) {
  std::span<const segment> left = cells.segments;
#if HWY_TARGET != HWY_SCALAR
  if (cells.period != 0 && count >= cells.period) {
    left = cells.long_segments;
    const i64 bytes = count / cells.period * window_bytes;
    const patch_window* windows = cells.windows.data();
    for (const auto& [to, window_count, has_one_stride] : cells.patches) {
      ahead.advance(bytes);
      (has_one_stride ? patch_kernel<true>(window_count) : patch_kernel<false>(window_count))(
          {windows, window_count, inputs, result.first + to, result.stride, cells.period, count});
      windows += window_count;
    }
  }
#endif
  static constexpr std::array by_log2{move_segment<1>,         move_segment<2>,  move_segment<4>,
                                      move_segment<8>,         move_segment<16>, move_segment<32>,
                                      move_segment<line_bytes>};
  for (const segment& part : left) {
    const auto piece = static_cast<std::uint64_t>(std::min(part.bytes, line_bytes));
    ahead.advance(count * part.bytes);
    by_log2[std::bit_width(piece) - 1](part, inputs[part.input], result, count);
  }
}

recipe_kernel target_recipe_kernel() {
  return follow_recipe;
}

}  // namespace
}  // namespace restride::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::detail::cpu {

HWY_EXPORT(target_recipe_kernel);

recipe_kernel best_recipe_kernel() {
  return HWY_DYNAMIC_DISPATCH(target_recipe_kernel)();
}

}  // namespace restride::detail::cpu
#endif
