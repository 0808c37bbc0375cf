#include <algorithm>
#include <array>
#include <optional>

#include <fmt/core.h>
#include <restride/array.hpp>
#include <restride/batch.hpp>
#include <restride/detail/rehearsal.hpp>
#include <restride/error.hpp>
#include <restride/join.hpp>

#include "core/axis.hpp"
#include "ops/calibrate.hpp"
#include "ops/checks.hpp"
#include "ops/mapped.hpp"
#include "platform/arithmetic.hpp"

namespace restride {
namespace {

using namespace detail;
using i64 = std::int64_t;

/// Each shift is less than its axis's extent, and not negative.
void roll_axes(const stream& s, const any_const_view& source, const any_view& destination,
               const dims& shifts, const copy_options& options) {
  std::array<index_map, max_rank> maps;
  for (int axis = 0; axis < shifts.size(); ++axis) {
    if (shifts[axis] != 0) maps[axis] = {index_rule::wrap, shifts[axis]};
  }
  submit_mapped(s,
                {"roll", {&source, 1}, destination, std::span{maps}.first(shifts.size()), options});
}

copy_pair slice_of(copy_pair pair, int axis, i64 from, i64 to, i64 count) {
  const bool has_channels =
      modulo(pair.options.channel_axis.value_or(0), pair.source.rank()) == axis;
  for (std::vector<double>* values : {&pair.options.scale, &pair.options.bias}) {
    if (has_channels && values->size() > 1)
      *values = std::vector(values->begin() + to, values->begin() + to + count);
  }
  pair.source = pair.source.slice(axis, from, from + count);
  pair.destination = pair.destination.slice(axis, to, to + count);
  return pair;
}

/// A flat roll is a subtraction from each element's indices. The elements that wrap round on one
/// axis borrow from the one before.
void list_rolled_boxes(const copy_pair& box, int axis, i64 shift, std::vector<copy_pair>& boxes) {
  if (axis < 0) return boxes.push_back(box);
  const i64 extent = box.source.extent(axis);
  const i64 digit = shift % extent;
  list_rolled_boxes(slice_of(box, axis, 0, digit, extent - digit), axis - 1, shift / extent, boxes);
  if (digit != 0) {
    list_rolled_boxes(slice_of(box, axis, extent - digit, 0, digit), axis - 1, shift / extent + 1,
                      boxes);
  }
}

/// Each axis that the shift moves may double them.
bool has_few_boxes(const dims& shape, i64 shift) {
  constexpr int most_doublings = 8;
  int doublings = 0;
  bool may_borrow = false;
  for (int axis = shape.size() - 1; axis >= 0; shift /= shape[axis--]) {
    may_borrow = may_borrow || shift % shape[axis] != 0;
    doublings += may_borrow && shape[axis] > 1 ? 1 : 0;
  }
  return doublings <= most_doublings;
}

void roll_flat(const stream& s, const any_const_view& source, const any_view& destination,
               i64 shift, copy_options options) {
  const bool is_destination_flat =
      destination.layout().is_dense() && options.scale.size() <= 1 && options.bias.size() <= 1;
  if (source.layout().is_dense() && is_destination_flat) {
    options.channel_axis.reset();
    return roll_axes(s, source.reshape({-1}), destination.reshape({-1}), {shift}, options);
  }
  if (has_few_boxes(source.shape(), shift) && !options.late) {
    std::vector<copy_pair> boxes;
    list_rolled_boxes({source, destination, options}, source.rank() - 1, shift, boxes);
    return copy_batch(s, boxes);
  }
  if (rehearsal::is_on()) return;
  any_array dense{s, source.dtype(), source.shape(), uninitialized};
  if (source.layout().is_dense()) {
    roll_flat(s, source, dense, shift, {});
    copy(s, dense, destination, options);
  } else {
    copy(s, source, dense);
    roll_flat(s, dense, destination, shift, options);
  }
}

/// Modulo `extent`, with no overflow.
i64 add_shift(i64 sum, i64 shift, i64 extent) {
  return extent == 0 ? 0 : modulo(sum - extent + modulo(shift, extent), extent);
}

}  // namespace

void roll(const stream& s, const any_const_view& source, const any_view& destination,
          const dims& shifts, const dims& axes, const copy_options& options) {
  if (shifts.size() != axes.size() && shifts.size() != 1 && axes.size() > 1) {
    throw shape_error{
        fmt::format("roll: there are {} shifts for {} axes", shifts.size(), axes.size())};
  }
  if (options.calibration) {
    return calibrate_result("roll", s, source.dtype(), destination, options,
                            [&](const any_view& to, const copy_options& its) {
                              roll(s, source, to, shifts, axes, its);
                            });
  }
  require_reachable("roll", s.device(),
                    {{"source", source.device()}, {"destination", destination.device()}});
  check_copy("roll", s.device(), source, destination, options);
  require_distinct_elements("roll", destination);
  require_disjoint("roll", "source", source, destination);

  if (axes.empty()) {
    i64 sum = 0;
    for (const i64 shift : shifts) sum = add_shift(sum, shift, source.size());
    if (source.size() != 0) roll_flat(s, source, destination, sum, options);
    return;
  }
  dims sums = source.shape();
  std::ranges::fill(sums, 0);
  for (int i = 0; i < (axes.size() == 1 ? shifts.size() : axes.size()); ++i) {
    const int axis = resolve_axis("roll", axes[axes.size() == 1 ? 0 : i], source.rank());
    sums[axis] = add_shift(sums[axis], shifts[shifts.size() == 1 ? 0 : i], source.extent(axis));
  }
  if (source.size() != 0) roll_axes(s, source, destination, sums, options);
}

}  // namespace restride
