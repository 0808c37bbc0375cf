#include "plan/mapped/cpu/recipe.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <iterator>
#include <tuple>

namespace restride::detail::cpu {
namespace {

using i64 = std::int64_t;

// From this size on, an overlapping last patch wastes little.
constexpr i64 long_period_bytes = 64;

bool is_short(const segment& next) {
  return next.bytes < window_bytes;
}

byte_range readable_in_period(const recipe_input& input, i64 period) {
  const i64 reach = (period - 1) * input.stride;
  return {input.readable.begin + std::min<i64>(reach, 0),
          input.readable.end + std::max<i64>(reach, 0)};
}

/// The fewest cells that make whole patches and hold whole windows, or 0.
i64 period_of(const recipe& cells, std::span<const recipe_input> inputs, i64 cell_bytes) {
  for (i64 period = 1; period <= window_bytes; period *= 2) {
    const i64 bytes = period * cell_bytes;
    if (bytes < long_period_bytes && bytes % window_bytes != 0) continue;
    const auto holds_window = [&](const segment& next) {
      const byte_range range = readable_in_period(inputs[next.input], period);
      return range.end - range.begin >= window_bytes;
    };
    if (std::ranges::all_of(cells.segments, holds_window)) return period;
  }
  return 0;
}

/// Adds the fewest windows that hold `parts`, whose `to` counts from the start of the patch.
void add_windows(recipe& cells, std::span<const recipe_input> inputs, std::span<segment> parts) {
  std::ranges::sort(parts, {}, [](const segment& next) { return std::tie(next.input, next.from); });
  patch& made = cells.patches.back();
  for (const segment& part : parts) {
    if (inputs[part.input].stride != inputs[parts[0].input].stride) made.has_one_stride = false;
    if (made.window_count == 0 || cells.windows.back().input != part.input ||
        part.from + part.bytes > cells.windows.back().source + window_bytes) {
      const i64 end = readable_in_period(inputs[part.input], cells.period).end;
      cells.windows.push_back({{{}, std::min(part.from, end - window_bytes)}, part.input});
      cells.windows.back().picks.fill(shuffle_window::none);
      ++made.window_count;
    }
    patch_window& window = cells.windows.back();
    for (i64 i = 0; i < part.bytes; ++i)
      window.picks[part.to + i] = static_cast<std::uint8_t>(part.from + i - window.source);
  }
}

}  // namespace

void append(std::vector<segment>& segments, const segment& next) {
  if (!segments.empty()) {
    segment& last = segments.back();
    if (last.input == next.input && last.from + last.bytes == next.from &&
        last.to + last.bytes == next.to) {
      last.bytes += next.bytes;
      return;
    }
  }
  segments.push_back(next);
}

void add_patches(recipe& cells, std::span<const recipe_input> inputs, i64 cell_bytes) {
  cells.period = period_of(cells, inputs, cell_bytes);
  std::ranges::remove_copy_if(cells.segments, std::back_inserter(cells.long_segments), is_short);
  std::vector<segment> wanted;
  i64 moves = 0;
  for (i64 cell = 0; cell < cells.period; ++cell) {
    for (const segment& next : cells.segments) {
      if (!is_short(next)) continue;
      wanted.push_back({next.input, next.from + cell * inputs[next.input].stride,
                        next.to + cell * cell_bytes, next.bytes});
      moves += std::has_single_bit(static_cast<std::uint64_t>(next.bytes)) ? 1 : 2;
    }
  }

  std::vector<segment> parts;
  i64 made = 0;
  for (auto first = wanted.begin(); first != wanted.end();) {
    const i64 begin = std::min(std::max(made, first->to), cells.period * cell_bytes - window_bytes);
    made = begin + window_bytes;
    // The last patch may overlap the one before.
    while (first != wanted.begin() && first[-1].to + first[-1].bytes > begin) --first;
    parts.clear();
    for (auto next = first; next != wanted.end() && next->to < made; ++next) {
      const i64 to = std::max(next->to, begin);
      const i64 end = std::min(next->to + next->bytes, made);
      parts.push_back({next->input, next->from + to - next->to, to - begin, end - to});
    }
    cells.patches.push_back({begin});
    add_windows(cells, inputs, parts);
    while (first != wanted.end() && first->to + first->bytes <= made) ++first;
  }
  // A vector serves two periods, and its load or its store costs about as much as a move.
  if (std::ssize(cells.windows) + std::ssize(cells.patches) >= 2 * moves)
    cells = {std::move(cells.segments)};
}

}  // namespace restride::detail::cpu
