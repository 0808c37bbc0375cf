#include "plan/cpu/places.hpp"

#include <algorithm>

namespace restride::detail::cpu {

std::int64_t count_of(std::span<const copy_axis> axes) {
  std::int64_t count = 1;
  for (const copy_axis& axis : axes) count *= axis.extent;
  return count;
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
  const copy_axis inner = axes.empty() ? copy_axis{} : axes.front();
  const place step = along(inner, 1);
  std::int64_t run = inner.extent - first % inner.extent;
  for (std::int64_t done = 0; done < std::ssize(places); run = inner.extent) {
    place at = place_of(axes, first + done);
    for (const auto end = std::min(done + run, std::ssize(places)); done < end; ++done) {
      places[done] = at;
      at = at + step;
    }
  }
}

}  // namespace restride::detail::cpu
