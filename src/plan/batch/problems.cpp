#include "plan/batch/problems.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace restride::detail {
namespace {

using i64 = std::int64_t;
using side_member = location placed_copy::*;

// Slices that start further apart than a cache line gain nothing from being walked together.
constexpr i64 farthest_interlaced_bytes = 128;

bool same_bits(const coefficient& a, const coefficient& b) {
  return std::bit_cast<i64>(a.scale) == std::bit_cast<i64>(b.scale) &&
         std::bit_cast<i64>(a.bias) == std::bit_cast<i64>(b.bias);
}

bool same_problem(const copy_problem& a, const copy_problem& b) {
  const element_operation& x = a.operation;
  const element_operation& y = b.operation;
  return x.source == y.source && x.destination == y.destination && x.rounding == y.rounding &&
         x.affine == y.affine && x.affine_in_float64 == y.affine_in_float64 && a.axes == b.axes &&
         a.source_shift == b.source_shift && a.destination_shift == b.destination_shift &&
         std::ranges::equal(a.channels, b.channels, same_bits);
}

// The distance from each copy to the next on one side, if it is even and short.
std::optional<i64> close_spacing(std::span<const placed_copy> copies, side_member side) {
  const i64 step = (copies[1].*side).offset - (copies[0].*side).offset;
  if (std::abs(step) >= farthest_interlaced_bytes) return std::nullopt;
  for (std::size_t i = 2; i < copies.size(); ++i) {
    if ((copies[i].*side).offset - (copies[i - 1].*side).offset != step) return std::nullopt;
  }
  return step;
}

}  // namespace

bool are_alike(std::span<const placed_copy> copies) {
  return std::ranges::all_of(copies, [&](const placed_copy& next) {
    return same_problem(next.problem, copies[0].problem) &&
           same_bits(next.uniform, copies[0].uniform);
  });
}

std::optional<indexed_copy> as_interlacing(std::span<const placed_copy> copies) {
  const auto shares_buffers = [&](const placed_copy& next) {
    return next.source.buffer == copies[0].source.buffer &&
           next.destination.buffer == copies[0].destination.buffer;
  };
  if (copies.size() < 2 || !are_alike(copies) || !std::ranges::all_of(copies, shares_buffers)) {
    return std::nullopt;
  }
  std::optional<i64> spacing = close_spacing(copies, &placed_copy::destination);
  const bool scatters = !spacing;
  if (scatters) spacing = close_spacing(copies, &placed_copy::source);
  if (!spacing || *spacing == 0) return std::nullopt;

  indexed_copy result{.slice = copies[0], .scatters = scatters, .count = std::ssize(copies)};
  const side_member separate = scatters ? &placed_copy::destination : &placed_copy::source;
  i64& lowest = (result.slice.*separate).offset;
  for (const placed_copy& next : copies) lowest = std::min(lowest, (next.*separate).offset);
  // The stride is what tells the kernel's planner how the arrays are aligned.
  i64 low_bits = 16;
  for (const placed_copy& next : copies) low_bits |= (next.*separate).offset - lowest;
  const i64 stride = low_bits & -low_bits;
  for (const placed_copy& next : copies) {
    result.indices.push_back(((next.*separate).offset - lowest) / stride);
  }
  result.extent = std::ranges::max(result.indices) + 1;
  result.source_stride = scatters ? *spacing : stride;
  result.destination_stride = scatters ? stride : *spacing;
  result.walk_stride = std::abs(*spacing) - 1;
  if (scatters) {
    // Where a gather back would walk it: outside the axes that lie between two arrays' elements.
    result.walk_stride = 0;
    for (const copy_axis& axis : copies[0].problem.axes) {
      if (std::abs(axis.source_stride) >= std::abs(*spacing)) break;
      result.walk_stride = axis.destination_stride;
    }
  }
  return result;
}

}  // namespace restride::detail
