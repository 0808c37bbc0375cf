// The first so many tiles of a walk fill a box of the index space. The longer that box's stretches
// of consecutive bytes, the fewer lines it shares with tiles that run much later, and the fewer
// pages of DRAM it opens.

#include "plan/copy/gpu/walk_cost.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <span>

#include "kernels/common/types.hpp"
#include "plan/profile/gpu.hpp"

namespace restride::detail::gpu {
namespace {

using namespace tuning;

struct stretch {
  double bytes = 0;
  std::int64_t spacing = 0;  ///< The distances between stretches, or-ed together.

  /// The share of DRAM's addresses that stretches aligned alike leave idle.
  [[nodiscard]] double aliasing() const {
    const std::int64_t alignment = lowest_bit(spacing | aliasing_period_bytes);
    return alignment < least_aliasing_bytes
               ? 0
               : std::max(1 - bytes / static_cast<double>(alignment), 0.0);
  }
};

class walk_search {
 public:
  walk_search(const tiling_problem& tiling, const tile_extents& extents,
              const tile_geometry& geometry)
      : tiling_{tiling},
        extents_{extents},
        geometry_{geometry},
        destination_order_(extents.size()),
        box_(extents.size()) {
    std::iota(destination_order_.begin(), destination_order_.end(), 0);
  }

  std::vector<tile_walk> run() {
    extend(most_walk_forks);
    std::ranges::stable_sort(walks_, {}, &tile_walk::cost);
    return std::move(walks_);
  }

 private:
  void extend(int forks) {
    const auto is_left = [&](int axis) {
      return extents_[axis] != tiling_.problem.axes[axis].extent &&
             std::ranges::find(axes_, axis) == axes_.end();
    };
    const auto in_destination = std::ranges::find_if(destination_order_, is_left);
    if (in_destination == destination_order_.end()) {
      walks_.push_back(price());
      return;
    }
    const auto in_source = std::ranges::find_if(tiling_.source_order, is_left);
    const bool is_fork =
        forks > 0 && in_source != tiling_.source_order.end() && *in_source != *in_destination;
    axes_.push_back(*in_destination);
    extend(is_fork ? forks - 1 : forks);
    if (is_fork) {
      axes_.back() = *in_source;
      extend(forks - 1);
    }
    axes_.pop_back();
  }

  // Sets `box_` to the extents of the first tiles, as many as read and write this much.
  void fill_box(double traffic_bytes) {
    std::ranges::copy(extents_, box_.begin());
    const std::int64_t tile_bytes =
        geometry_.elements * (tiling_.source_size + tiling_.destination_size);
    double tiles = traffic_bytes / static_cast<double>(tile_bytes);
    for (const int axis : axes_) {
      if (tiles <= 1) return;
      const auto whole = static_cast<double>(tiling_.problem.axes[axis].extent);
      const auto along = static_cast<double>(geometry_.cut(tiling_.problem, extents_, axis).tiles);
      box_[axis] = tiles >= along ? whole : std::min(whole, box_[axis] * tiles);
      tiles /= along;
    }
  }

  [[nodiscard]] stretch measure_stretch(std::span<const int> order, std::int64_t element_size,
                                        std::int64_t copy_axis::* stride) const {
    auto bytes = static_cast<double>(element_size);
    std::int64_t spacing = 0;
    bool is_open = true;
    for (const int index : order) {
      const copy_axis& axis = tiling_.problem.axes[index];
      const std::int64_t distance = std::abs(axis.*stride);
      is_open = is_open && static_cast<double>(distance - line_bytes) < bytes;
      if (is_open) {
        bytes += static_cast<double>(distance) * (box_[index] - 1);
        is_open = box_[index] == static_cast<double>(axis.extent);
      } else if (box_[index] > 1) {
        spacing |= distance;
      }
    }
    return {bytes, spacing};
  }

  [[nodiscard]] std::pair<stretch, stretch> stretches_within(double traffic_bytes) {
    fill_box(traffic_bytes);
    return {measure_stretch(tiling_.source_order, tiling_.source_size, &copy_axis::source_stride),
            measure_stretch(destination_order_, tiling_.destination_size,
                            &copy_axis::destination_stride)};
  }

  tile_walk price() {
    const auto [read_together, written_together] = stretches_within(concurrent_bytes);
    const auto [read_in_cache, written_in_cache] = stretches_within(cached_bytes);
    const double reads = static_cast<double>(tiling_.source_size) /
                         static_cast<double>(tiling_.source_size + tiling_.destination_size);
    const double writes = 1 - reads;
    const tile_side& source = geometry_.source;
    const tile_side& destination = geometry_.destination;

    tile_walk walk{axes_};
    auto& term = walk.terms;
    term[lines_read_twice] = reads * source.excess(fetched_bytes) / read_in_cache.bytes;
    term[lines_written_twice] = writes * destination.excess(line_bytes) / written_in_cache.bytes;
    term[sectors_written_apart] =
        writes * destination.excess(kernels::SECTOR_BYTES) / written_together.bytes;
    term[scattered_reads] = reads * std::log2(concurrent_bytes / read_together.bytes);
    term[scattered_writes] = writes * std::log2(cached_bytes / written_in_cache.bytes);
    term[aliased_writes] = writes * written_together.aliasing();
    walk.cost = weigh(term, profile_for(tiling_.device).walks);
    return walk;
  }

  const tiling_problem& tiling_;
  const tile_extents& extents_;
  const tile_geometry& geometry_;
  std::vector<int> destination_order_;
  std::vector<int> axes_;
  std::vector<double> box_;
  std::vector<tile_walk> walks_;
};

}  // namespace

std::vector<tile_walk> rank_walks(const tiling_problem& tiling, const tile_extents& extents,
                                  const tile_geometry& geometry) {
  return walk_search{tiling, extents, geometry}.run();
}

}  // namespace restride::detail::gpu
