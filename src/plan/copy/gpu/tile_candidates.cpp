#include "plan/copy/gpu/tile_candidates.hpp"

#include <algorithm>
#include <bit>

#include "kernels/common/types.hpp"
#include "plan/profile/gpu.hpp"

namespace restride::detail::gpu {
namespace {

using kernels::VECTOR_BYTES;
using visitor = std::function<void(const tile_extents&, const tile_geometry&)>;

// Visits the places from `lowest` to `highest` at which an axis is worth cutting: its end, powers
// of two, and on a short axis whatever leaves the last tile fuller than those would.
template <class Visit>
void for_each_cut(std::int64_t extent, std::int64_t lowest, std::int64_t highest, Visit visit) {
  if (extent >= lowest && extent <= highest) visit(extent);
  highest = std::min(highest, extent - 1);
  const auto first = std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(lowest, 2)));
  for (auto power = static_cast<std::int64_t>(first); power <= highest; power *= 2) {
    if (power >= lowest) visit(power);
    if (extent > tuning::short_axis_tiles * power) continue;
    const std::int64_t step = std::max<std::int64_t>(power / 4, 1);
    for (std::int64_t cut = power + step; cut < 2 * power && cut <= highest; cut += step) {
      const bool is_even_split = round_up(divide_up(extent, divide_up(extent, cut)), step) == cut;
      if (cut >= lowest && is_even_split && round_up(extent, cut) <= round_up(extent, 2 * power)) {
        visit(cut);
      }
    }
  }
}

class candidate_search {
 public:
  candidate_search(const tiling_problem& tiling, const device_traits& traits, const visitor& visit)
      : tiling_{tiling},
        axes_{tiling.problem.axes},
        visit_{visit},
        staging_limit_{staging_limit(traits)},
        extents_(axes_.size(), 1) {
    const std::int64_t widest = std::max(tiling.source_size, tiling.destination_size);
    // A small array gets small tiles, so that it still fills the device.
    const std::int64_t share = tiling.problem.element_count() / traits.sm_count;
    most_elements_ = std::min(tuning::largest_tile_bytes / widest,
                              std::max(share, tuning::small_tile_bytes / widest));
    most_elements_ = std::min(most_elements_, staging_limit_ / tiling.source_size);
    fewest_elements_ = std::max<std::int64_t>(most_elements_ / tuning::tile_size_range, 1);
  }

  void run() {
    grow_destination();
    // Sparse sources need more shared memory than their elements suggest.
    while (!found_ && fewest_elements_ > 1) {
      most_elements_ = fewest_elements_;
      fewest_elements_ = std::max<std::int64_t>(fewest_elements_ / tuning::tile_size_range, 1);
      grow_destination();
    }
  }

 private:
  void grow_destination() {
    const std::int64_t shortest_run =
        std::min(divide_up(tuning::shortest_run_bytes, tiling_.destination_size), fewest_elements_);
    std::int64_t inner = 1;
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      const std::int64_t whole = axes_[axis].extent;
      for_each_cut(whole, divide_up(shortest_run, inner), most_elements_ / inner,
                   [&](std::int64_t cut) {
                     extents_[axis] = cut;
                     if (inner * cut >= fewest_elements_) offer();
                     grow_source(0, inner * cut);
                   });
      if (whole > most_elements_ / inner) break;
      extents_[axis] = whole;
      inner *= whole;
    }
    std::ranges::fill(extents_, 1);
  }

  void grow_source(std::size_t position, std::int64_t elements) {
    if (position == tiling_.source_order.size()) return;
    const int axis = tiling_.source_order[position];
    const std::int64_t before = extents_[axis];
    const std::int64_t whole = axes_[axis].extent;
    const std::int64_t others = elements / before;
    for_each_cut(whole, std::max(before + 1, divide_up(fewest_elements_, others)),
                 most_elements_ / others, [&](std::int64_t cut) {
                   extents_[axis] = cut;
                   offer();
                 });
    if (whole <= most_elements_ / others) {
      extents_[axis] = whole;
      grow_source(position + 1, others * whole);
    }
    extents_[axis] = before;
  }

  void offer() {
    const tile_geometry geometry = measure_tile(tiling_, extents_);
    if (geometry.staged_bytes > staging_limit_ ||
        geometry.destination.slots > tuning::most_destination_slots) {
      return;
    }
    found_ = true;
    visit_(extents_, geometry);
  }

  const tiling_problem& tiling_;
  const std::vector<copy_axis>& axes_;
  const visitor& visit_;
  std::int64_t staging_limit_;
  tile_extents extents_;
  std::int64_t most_elements_;
  std::int64_t fewest_elements_;
  bool found_ = false;
};

}  // namespace

std::int64_t staging_limit(const device_traits& traits) {
  constexpr std::int64_t fits_smem_offsets = 1 << 16;
  const std::int64_t room = std::min(traits.shared_bytes, fits_smem_offsets);
  // Padding against bank conflicts adds at most a quarter.
  return std::max<std::int64_t>(room * 4 / 5 - VECTOR_BYTES, 0);
}

void for_each_tile_candidate(const tiling_problem& tiling, const device_traits& traits,
                             const visitor& visit) {
  candidate_search{tiling, traits, visit}.run();
}

}  // namespace restride::detail::gpu
