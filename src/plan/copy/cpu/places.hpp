#pragma once

// A list of axes, innermost first, numbers its elements 0, 1, 2... These turn numbers into offsets.

#include <cstdint>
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

std::int64_t count_of(std::span<const copy_axis> axes);

place place_of(std::span<const copy_axis> axes, std::int64_t number);

/// Fills `places` with those of the elements from `first` on.
void list_places(std::span<const copy_axis> axes, std::int64_t first, std::span<place> places);

}  // namespace restride::detail::cpu
