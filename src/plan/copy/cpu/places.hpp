#pragma once

// A list of axes, innermost first, numbers its elements 0, 1, 2... These turn numbers into offsets.

#include <cstdint>
#include <cstdlib>
#include <span>

#include "plan/common/copy_problem.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::cpu {

/// Where an element is: in bytes on both sides, and in entries of the table of channels.
struct place {
  std::int64_t source;
  std::int64_t destination;
  std::int64_t channel;

  friend place operator+(const place& a, const place& b) {
    return {a.source + b.source, a.destination + b.destination, a.channel + b.channel};
  }
  friend place operator-(const place& a, const place& b) {
    return {a.source - b.source, a.destination - b.destination, a.channel - b.channel};
  }
};

[[nodiscard]] inline place along(const copy_axis& axis, std::int64_t index) {
  return {index * axis.source_stride, index * axis.destination_stride, index * axis.channel_stride};
}

[[nodiscard]] inline std::int64_t source_distance(const copy_axis& axis) {
  return std::abs(axis.source_stride);
}

/// Axes that do not move in the source come last.
[[nodiscard]] inline bool nearer_in_source(const copy_axis& a, const copy_axis& b) {
  return a.source_stride != 0 && (b.source_stride == 0 || source_distance(a) < source_distance(b));
}

std::int64_t count_of(std::span<const copy_axis> axes);

bool changes_channel(std::span<const copy_axis> axes);

place place_of(std::span<const copy_axis> axes, std::int64_t number);

/// Fills `places` with those of the elements from `first` on.
void list_places(std::span<const copy_axis> axes, std::int64_t first, std::span<place> places);

}  // namespace restride::detail::cpu
