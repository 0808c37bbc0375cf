#include "plan/copy/cpu/places.hpp"

#include <algorithm>

namespace restride::detail::cpu {

std::int64_t count_of(std::span<const copy_axis> axes) {
  std::int64_t count = 1;
  for (const copy_axis& axis : axes) count *= axis.extent;
  return count;
}

bool changes_channel(std::span<const copy_axis> axes) {
  return std::ranges::any_of(axes, [](const copy_axis& axis) { return axis.channel_stride != 0; });
}

place place_of(std::span<const copy_axis> axes, std::int64_t number) {
  place at{};
  for (const copy_axis& axis : axes) {
    if (number < axis.extent) return at + along(axis, number);
    at = at + along(axis, number % axis.extent);
    number /= axis.extent;
  }
  return at;
}

void list_places(std::span<const copy_axis> axes, std::int64_t first, std::span<place> places) {
  if (places.empty()) return;
  places[0] = place_of(axes, first);
  // Each axis repeats what the axes inside it have listed, one stride on or, where it wraps round,
  // by a jump. That needs no division for each place, however short the axes are.
  std::int64_t period = 1;
  for (const copy_axis& axis : axes) {
    if (period >= std::ssize(places)) return;
    const std::int64_t cycle = period * axis.extent;
    const std::int64_t end = std::min(cycle, std::ssize(places));
    const std::int64_t wrap = cycle - first % cycle;
    const auto repeat = [&](std::int64_t from, std::int64_t to, const place move) {
      if (period == 1 && from < to) {
        place at = places[from - 1];
        for (std::int64_t i = from; i < to; ++i) places[i] = at = at + move;
      } else {
        for (std::int64_t i = from; i < to; ++i) places[i] = places[i - period] + move;
      }
    };
    const std::int64_t jump_begin = std::clamp(wrap, period, end);
    const std::int64_t jump_end = std::min(wrap + period, end);
    repeat(period, jump_begin, along(axis, 1));
    if (jump_begin < jump_end) {
      repeat(jump_begin, jump_end,
             place_of(axes, first + jump_begin) - places[jump_begin - period]);
    }
    repeat(jump_end, end, along(axis, 1));
    period = cycle;
  }
}

}  // namespace restride::detail::cpu
