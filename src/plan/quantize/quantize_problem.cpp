#include "plan/quantize/quantize_problem.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

namespace restride::detail {
namespace {

using i64 = std::int64_t;

// The columns and the rows should have this many elements between them, to fill a tile.
constexpr i64 ample_plane = 8192;

float highest_of(dtype type) {
  if (type == dtype::int8) return 127;
  if (type == dtype::float8_e4m3fn) return 448;
  if (type == dtype::float8_e5m2) return 57344;
  if (type == dtype::float16) return 65504;
  return type == dtype::bfloat16 ? 0x1.fep127F : std::numeric_limits<float>::max();
}

std::optional<block_axis> merged(const block_axis& inner, const block_axis& outer) {
  if (outer.source_stride != inner.extent * inner.source_stride ||
      outer.destination_stride != inner.extent * inner.destination_stride)
    return std::nullopt;
  block_axis both = inner;
  both.extent *= outer.extent;
  if (inner.blocks() == 1) {
    both.block *= outer.block;
    both.scale_stride = outer.scale_stride;
    return both;
  }
  const bool blocks_go_on = outer.block == 1 && inner.extent % inner.block == 0 &&
                            outer.scale_stride == inner.blocks() * inner.scale_stride;
  return blocks_go_on ? std::optional{both} : std::nullopt;
}

/// The axes are in the destination's order, and the first is the columns.
auto best_rows(std::vector<block_axis>& axes) {
  const auto others = std::ranges::subrange(axes.begin() + 1, axes.end());
  const auto most_blocked = std::ranges::max_element(others, {}, &block_axis::block);
  if (most_blocked->block > 1) return most_blocked;
  return std::ranges::max_element(others, {}, [&](const block_axis& axis) {
    return std::min(axis.extent * axes[0].extent, ample_plane);
  });
}

}  // namespace

i64 quantize_problem::element_count() const {
  i64 count = 1;
  for (const block_axis& axis : axes) count *= axis.extent;
  return count;
}

float quantize_problem::highest() const {
  return highest_of(destination);
}

float quantize_problem::largest_harmless_scale() const {
  return highest() / highest_of(source) / 2;
}

quantize_problem simplify_blocks(const layout& source, const layout& destination,
                                 const layout& scales, const dims& block,
                                 std::optional<scale_rule> rule) {
  const auto [begin, end] = source.footprint();
  quantize_problem problem{source.dtype(),
                           destination.dtype(),
                           scales.dtype(),
                           rule,
                           {begin - source.offset(), end - source.offset()}};
  std::vector<block_axis> all;
  for (int i = 0; i < source.rank(); ++i) {
    const i64 extent = source.extent(i);
    const bool has_one_scale = scales.extent(i) == 1 || scales.stride(i) == 0;
    if (extent == 1) continue;
    all.push_back({extent, has_one_scale ? extent : block[i], source.stride(i),
                   destination.stride(i), has_one_scale ? 0 : scales.stride(i)});
  }
  std::ranges::sort(all, {}, [](const block_axis& a) { return std::abs(a.destination_stride); });

  std::vector<block_axis>& axes = problem.axes;
  for (const block_axis& axis : all) {
    auto both = axes.empty() ? std::nullopt : merged(axes.back(), axis);
    // As rows of their own, long blocks of an odd length each start at a vector.
    if (both && axes.size() == 1 && both->blocks() > 1 && both->block % 8 != 0 &&
        both->block > 24 && axes[0].blocks() == 1)
      both.reset();
    (both ? axes.back() : axes.emplace_back()) = both.value_or(axis);
  }
  axes.resize(std::max<std::size_t>(axes.size(), 2));

  // An axis that repeats the source comes last.
  const auto columns = std::ranges::min_element(axes, {}, [](const block_axis& axis) {
    return static_cast<std::uint64_t>(std::abs(axis.source_stride) - 1);
  });
  problem.transposes = columns != axes.begin();
  std::rotate(axes.begin(), columns, columns + 1);
  if (!problem.transposes) std::iter_swap(axes.begin() + 1, best_rows(axes));
  return problem;
}

}  // namespace restride::detail
