#include "plan/blocks/block_grid.hpp"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <limits>
#include <numeric>

#include "platform/arithmetic.hpp"

namespace restride::detail {
namespace {

class growing_block {
 public:
  growing_block(const dims& shape, std::int64_t most_elements)
      : extents{shape}, shape_{shape}, most_{most_elements} {
    std::ranges::fill(extents, 1);
    unit_ = extents;
  }

  [[nodiscard]] std::int64_t size() const {
    return std::accumulate(extents.begin(), extents.end(), std::int64_t{1}, std::multiplies{});
  }

  /// As near as fits, in whole units. Gives whether it grew.
  bool grow(int axis, std::int64_t wanted) {
    std::int64_t grown = std::min({wanted, shape_[axis], most_ / (size() / extents[axis])});
    if (grown < shape_[axis]) grown -= grown % unit_[axis];
    if (grown <= extents[axis]) return false;
    extents[axis] = grown;
    return true;
  }

  /// A chunk that does not fit is visited by several blocks, so each step takes the axis along
  /// which those are the most.
  void cover(const dims& chunk) {
    for (dims is_stuck = std::vector(chunk.size(), 0);;) {
      int chosen = -1;
      double most_visits = 1;
      for (int axis = 0; axis < chunk.size(); ++axis) {
        const double visits = static_cast<double>(std::min(chunk[axis], shape_[axis])) /
                              static_cast<double>(extents[axis]);
        if (is_stuck[axis] != 0 || visits <= most_visits) continue;
        chosen = axis;
        most_visits = visits;
      }
      if (chosen < 0) break;
      is_stuck[chosen] =
          grow(chosen, std::min(2 * extents[chosen], round_up(chunk[chosen], unit_[chosen]))) ? 0
                                                                                              : 1;
    }
    for (int axis = 0; axis < chunk.size(); ++axis) {
      const std::int64_t both = std::lcm(unit_[axis], chunk[axis]);
      if (std::min(both, shape_[axis]) <= most_ / (size() / extents[axis])) grow(axis, both);
      if (extents[axis] % both == 0) unit_[axis] = both;
    }
  }

  dims extents;

 private:
  dims shape_;
  std::int64_t most_;
  dims unit_;  ///< Each extent is a multiple of this, or is the whole axis.
};

struct side_run {
  int axis = -1;  ///< Where it ends: the side's innermost axis that the block does not span.
  double share_of_long = std::numeric_limits<double>::infinity();
};

side_run run_within(const block_side& side, const dims& block) {
  const layout& elements = side.elements;
  const auto step = [&](int axis) {
    return elements.stride(axis) == 0 ? INT64_MAX : std::abs(elements.stride(axis));
  };
  side_run found;
  for (int axis = 0; axis < elements.rank(); ++axis) {
    if (block[axis] < elements.extent(axis) && (found.axis < 0 || step(axis) < step(found.axis)))
      found.axis = axis;
  }
  if (found.axis < 0) return found;
  std::int64_t bytes = elements.dtype().size();
  for (int axis = 0; axis < elements.rank(); ++axis) {
    if (step(axis) <= step(found.axis)) bytes *= block[axis];
  }
  found.share_of_long = static_cast<double>(bytes) / static_cast<double>(side.long_run_bytes);
  return found;
}

}  // namespace

dims choose_block(std::span<const block_side> sides, const block_limits& limits) {
  growing_block block{sides[0].elements.shape(), limits.most_elements};
  if (sides[0].elements.size() == 0) return block.extents;
  for (const block_side& side : sides) block.cover(side.chunk);
  for (;;) {
    side_run shortest;
    for (const block_side& side : sides) {
      const side_run next = run_within(side, block.extents);
      if (next.share_of_long < shortest.share_of_long) shortest = next;
    }
    if (shortest.axis < 0 ||
        (block.size() >= limits.enough_elements && shortest.share_of_long >= 1) ||
        !block.grow(shortest.axis, 2 * block.extents[shortest.axis]))
      return block.extents;
  }
}

block_grid::block_grid(const dims& shape, const dims& block) : block_{block}, counts_{shape} {
  for (int axis = 0; axis < shape.size(); ++axis)
    size_ *= counts_[axis] = divide_up(shape[axis], block[axis]);
}

dims block_grid::origin_of(std::int64_t number) const {
  dims origin = block_;
  for (int axis = origin.size() - 1; axis >= 0; --axis) {
    origin[axis] *= number % counts_[axis];
    number /= counts_[axis];
  }
  return origin;
}

layout block_grid::cut(layout whole, const dims& origin) const {
  for (int axis = 0; axis < whole.rank(); ++axis) {
    whole =
        whole.slice(axis, origin[axis], std::min(origin[axis] + block_[axis], whole.extent(axis)));
  }
  return whole;
}

}  // namespace restride::detail
