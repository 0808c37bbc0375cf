#pragma once

// Seeded random layouts, and what a copy does to each element, found by listing them all.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "plan/common/copy_problem.hpp"

namespace restride::plan_test {

class dice {
 public:
  explicit dice(std::uint64_t seed) : engine_{seed} {}

  /// Both ends are included. The same on every standard library.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(high - low + 1));
  }
  bool one_in(std::int64_t odds) { return between(1, odds) == 1; }

  dims permutation(int rank) {
    dims axes;
    for (int i = 0; i < rank; ++i) {
      axes.push_back(i);
      std::swap(axes[i], axes[between(0, i)]);
    }
    return axes;
  }

  dims shape(std::int64_t highest_rank, std::int64_t longest) {
    dims extents;
    for (auto rank = between(0, highest_rank); rank > 0; --rank) {
      extents.push_back(between(1, longest));
    }
    return extents;
  }

 private:
  std::mt19937_64 engine_;
};

/// Distinct elements in any order of the axes, with occasional gaps and reversals.
inline layout random_nested_layout(dice& random, dtype type, const dims& shape) {
  dims innermost_first = random.permutation(shape.size());
  if (random.one_in(2)) std::ranges::sort(innermost_first, std::ranges::greater{});
  dims strides = shape;
  std::int64_t step = type.size();
  for (const std::int64_t axis : innermost_first) {
    if (random.one_in(5)) step += random.between(1, 9);
    strides[axis] = random.one_in(4) ? -step : step;
    step *= shape[axis];
  }
  return {type, shape, strides};
}

/// Row-major, counted from `first`.
inline std::vector<std::int64_t> all_offsets(const dims& shape, const dims& strides,
                                             std::int64_t first = 0) {
  std::vector<std::int64_t> offsets{first};
  for (int axis = 0; axis < shape.size(); ++axis) {
    std::vector<std::int64_t> finer;
    for (const std::int64_t offset : offsets) {
      for (std::int64_t i = 0; i < shape[axis]; ++i) finer.push_back(offset + i * strides[axis]);
    }
    offsets = std::move(finer);
  }
  return offsets;
}

/// What becomes of one byte of a move, or one real of a conversion.
struct assignment {
  std::int64_t destination = 0;
  std::int64_t source = 0;
  std::uint64_t scale_bits = 0;
  std::uint64_t bias_bits = 0;

  friend auto operator<=>(const assignment&, const assignment&) = default;
};

inline assignment assign(std::int64_t source, std::int64_t destination, detail::coefficient entry) {
  return {destination, source, std::bit_cast<std::uint64_t>(entry.scale),
          std::bit_cast<std::uint64_t>(entry.bias)};
}

/// Options that tell every channel from the others.
inline const copy_options& numbered_channels() {
  static const copy_options options = [] {
    copy_options made;
    for (int channel = 1; channel <= 4096; ++channel) made.scale.push_back(channel);
    made.bias = made.scale;
    return made;
  }();
  return options;
}

/// Sorted by destination, with offsets counted from each view's first element.
inline std::vector<assignment> assignments_of(const detail::copy_problem& problem,
                                              const copy_options& options = {}) {
  const auto offsets = [&](std::int64_t detail::copy_axis::* stride, std::int64_t first) {
    dims shape;
    dims strides;
    for (const detail::copy_axis& axis : problem.axes) {
      shape.push_back(axis.extent);
      strides.push_back(axis.*stride);
    }
    return all_offsets(shape, strides, first);
  };
  const auto sources = offsets(&detail::copy_axis::source_stride, problem.source_shift);
  const auto targets = offsets(&detail::copy_axis::destination_stride, problem.destination_shift);
  const auto channels = offsets(&detail::copy_axis::channel_stride, 0);
  const std::int64_t parts = problem.operation.is_move() ? problem.operation.source.size() : 1;

  std::vector<assignment> result;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const auto entry = detail::coefficient_at(options, problem.channels.empty()
                                                           ? problem.only_channel
                                                           : problem.channels.at(channels[i]));
    for (std::int64_t part = 0; part < parts; ++part) {
      result.push_back(assign(sources[i] + part, targets[i] + part, entry));
    }
  }
  std::ranges::sort(result);
  return result;
}

struct request {
  layout source;
  layout destination;
  copy_options options;
};

/// A move, a cast, or a complex copy, with or without scale and bias. The source may repeat.
inline request random_request(dice& random) {
  const dims shape = random.shape(4, 5);
  const dtype moved = dtype::opaque(random.between(1, 4) << random.between(0, 3));
  const std::array<std::array<dtype, 2>, 8> pairs{{{moved, moved},
                                                   {moved, moved},
                                                   {dtype::uint8, dtype::float32},
                                                   {dtype::float64, dtype::int16},
                                                   {dtype::float32, dtype::float32},
                                                   {dtype::float32, dtype::complex64},
                                                   {dtype::complex64, dtype::complex64},
                                                   {dtype::complex128, dtype::complex64}}};
  const auto [from, to] = pairs.at(random.between(0, std::ssize(pairs) - 1));
  dims stored = shape;
  for (std::int64_t& extent : stored) extent = random.one_in(8) ? 1 : extent;
  request result{random_nested_layout(random, from, stored).broadcast(shape),
                 random_nested_layout(random, to, shape),
                 {}};
  if (from.is_opaque() || shape.empty()) return result;

  const auto axis = static_cast<int>(random.between(0, shape.size() - 1));
  result.options.channel_axis = random.one_in(2) ? axis : axis - shape.size();
  for (std::vector<double>* values : {&result.options.scale, &result.options.bias}) {
    values->resize(random.one_in(2) ? shape[axis] : random.between(0, 1));
    std::iota(values->begin(), values->end(), static_cast<double>(random.between(2, 99)));
  }
  return result;
}

}  // namespace restride::plan_test
