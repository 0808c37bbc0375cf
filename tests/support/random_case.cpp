#include "support/random_case.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "support/numbers.hpp"

namespace restride::test {
namespace {

dims in_order(int rank) {
  dims axes;
  for (int axis = 0; axis < rank; ++axis) axes.push_back(axis);
  return axes;
}

void shuffle(dice& roll, dims& values) {
  for (int i = 0; i + 1 < values.size(); ++i) {
    std::swap(values[i], values[roll.between(i, values.size() - 1)]);
  }
}

std::int64_t round_up(std::int64_t value, std::int64_t unit) {
  return (value + unit - 1) / unit * unit;
}

std::int64_t extent_near(dice& roll, double wanted, bool prefer_round) {
  const auto extent = std::max<std::int64_t>(1, std::llround(wanted));
  if (!prefer_round && !roll.one_in(3)) return extent;
  const auto unit = std::min(roll.pick<std::uint64_t>({4, 16, 16, 64, 256}),
                             std::bit_floor(static_cast<std::uint64_t>(extent)));
  return extent - extent % static_cast<std::int64_t>(unit);
}

// The stride of the next axis out, given the `span` of everything inside it.
std::int64_t loosened(dice& roll, std::int64_t span, std::int64_t inner_stride, bool misaligned) {
  switch (roll.below(misaligned ? 8 : 7)) {
    case 4:  // A crop of the axis inside.
      return span + inner_stride * roll.between(1, 5);
    case 5:  // A pitch.
      return round_up(span, roll.pick({16, 128, 512}));
    case 6:  // A step.
      return span * roll.between(2, 3);
    case 7:
      return span + roll.between(1, 7);
    default:
      return span;
  }
}

dtype random_numeric_type(dice& roll) {
  if (roll.one_in(3)) return roll.pick({dtype::uint8, dtype::float32, dtype::float16});
  return numeric_types[roll.below(std::ssize(numeric_types))];
}

std::pair<dtype, dtype> random_types(dice& roll) {
  if (roll.one_in(8)) {
    const auto type = dtype::opaque(roll.pick({1, 2, 3, 5, 6, 8, 12, 16, 20, 24, 32, 48, 67, 260}));
    return {type, type};
  }
  const dtype from = random_numeric_type(roll);
  if (!roll.one_in(2)) return {from, from};
  const dtype to = random_numeric_type(roll);
  return {from, can_cast(from, to) ? to : roll.pick({dtype::complex64, dtype::complex128})};
}

std::vector<double> random_factors(dice& roll, std::int64_t count) {
  const double first = roll.pick({1.0, 0.5, -2.0, 1 / 255.0, -0.485, 3.0000001, 0.0});
  std::vector<double> values(count);
  for (std::int64_t i = 0; i < count; ++i) values[i] = first + static_cast<double>(i % 101) / 37;
  return values;
}

copy_options random_options(dice& roll, const layout& destination) {
  copy_options options;
  if (roll.one_in(3)) options.rounding = rounding::zero;
  if (destination.dtype().is_opaque() || !roll.one_in(4)) return options;

  std::int64_t channels = 1;
  if (destination.rank() > 0 && destination.size() > 0 && roll.one_in(2)) {
    const auto axis = static_cast<int>(roll.below(destination.rank()));
    options.channel_axis = roll.one_in(3) ? axis - destination.rank() : axis;
    channels = destination.extent(axis);
  }
  const auto given = roll.below(3);
  if (given != 1) options.scale = random_factors(roll, roll.one_in(4) ? 1 : channels);
  if (given != 0) options.bias = random_factors(roll, roll.one_in(4) ? 1 : channels);
  return options;
}

}  // namespace

dims random_permutation(dice& roll, int rank) {
  dims axes = in_order(rank);
  shuffle(roll, axes);
  return axes;
}

dims random_shape(dice& roll, std::int64_t elements) {
  const bool high_rank = roll.one_in(16);
  const auto rank =
      high_rank ? roll.between(8, max_rank) : roll.pick({1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7});
  const bool prefer_round = roll.one_in(3);
  dims shape;
  auto left = static_cast<double>(elements);
  for (auto axes = rank; axes > 0; --axes) {
    std::int64_t extent = 1;
    if (axes == 1) {
      extent = extent_near(roll, left, prefer_round);
    } else if (high_rank || roll.one_in(4)) {
      extent = roll.between(1, 4);
    } else {
      const double even_share = std::pow(left, 1 / static_cast<double>(axes));
      extent = extent_near(roll, even_share * roll.pick({1.0, 0.4, 0.7, 1.5, 2.9}), prefer_round);
    }
    if (static_cast<double>(extent) > left + 1) extent = 1;
    shape.push_back(extent);
    left /= static_cast<double>(extent);
  }
  shuffle(roll, shape);
  return shape;
}

layout random_layout(dice& roll, dtype type, const dims& shape, side role) {
  const bool is_source = role == side::source;
  const bool permuted = is_source ? roll.below(4) > 0 : roll.one_in(3);
  const dims order = permuted ? random_permutation(roll, shape.size()) : in_order(shape.size());
  const bool has_gaps = roll.one_in(is_source ? 2 : 3);
  const bool has_flips = roll.one_in(is_source ? 3 : 5);
  const bool misaligned = roll.one_in(6);
  const bool repeats = is_source && roll.one_in(8);

  // Gaps multiply from axis to axis, so they are capped to keep the buffer near the data's size.
  const auto dense_bytes = static_cast<double>(layout{type, shape}.size() * type.size());
  double growth_left = 4 + 16'384 / (dense_bytes + 1);
  dims strides = shape;
  std::int64_t offset = 0;
  std::int64_t inner_stride = type.size();
  std::int64_t span = type.size();
  for (int i = shape.size() - 1; i >= 0; --i) {
    const auto axis = order[i];
    const bool innermost = i == shape.size() - 1;
    if (repeats && roll.one_in(2)) {
      strides[axis] = 0;
      continue;
    }
    std::int64_t stride = span;
    if (has_gaps && (!innermost || roll.one_in(2))) {
      const auto loose = loosened(roll, span, inner_stride, misaligned);
      const double growth = static_cast<double>(loose) / static_cast<double>(span);
      if (growth <= growth_left) {
        stride = loose;
        growth_left /= growth;
      }
    }
    const auto extent = std::max<std::int64_t>(1, shape[axis]);
    const bool flipped = has_flips && roll.one_in(2);
    strides[axis] = flipped ? -stride : stride;
    if (flipped) offset += (extent - 1) * stride;
    inner_stride = stride;
    span = stride * extent;
  }
  if (misaligned) {
    offset += roll.below(16);
  } else if (roll.one_in(5)) {
    offset += type.size() * roll.between(1, 17);
  }
  return {type, shape, strides, std::ranges::count(shape, 0) > 0 ? 0 : offset};
}

copy_case random_case(dice& roll, case_size size) {
  const auto [from, to] = random_types(roll);
  const double ratio = static_cast<double>(size.most) / static_cast<double>(size.least);
  const double wanted_bytes = static_cast<double>(size.least) *
                              std::pow(ratio, static_cast<double>(roll.between(0, 1000)) / 1000);
  const auto element_size = std::max(from.size(), to.size());
  dims shape = random_shape(roll, std::llround(wanted_bytes) / element_size + 1);
  if (size.least <= element_size && roll.one_in(20)) {
    if (roll.one_in(2)) {
      shape[roll.below(shape.size())] = 0;
    } else {
      shape = dims{};
    }
  }

  copy_case c{random_layout(roll, from, shape, side::source),
              random_layout(roll, to, shape, side::destination)};
  c.options = random_options(roll, c.destination);
  c.data_seed = roll.below(1000);
  return c;
}

}  // namespace restride::test
