#include "plan/gpu/tile_choice.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/types.hpp"
#include "plan/gpu/neighbours.hpp"
#include "plan/gpu/tile_candidates.hpp"
#include "plan/gpu/tuning.hpp"

namespace restride::detail::gpu {

std::array<double, 15> cost_terms(const tiling_problem& t, const tile_extents& e,
                                  const tile_geometry& g) {
  auto w = walk_to_neighbours(t, e, g);
  return {double(g.source.run_bytes),
          double(g.source.runs),
          double(g.source.alignment),
          double(g.source.misalignment),
          g.source.run_fill,
          double(g.destination.run_bytes),
          double(g.destination.runs),
          double(g.destination.alignment),
          g.destination.run_fill,
          g.fill,
          w.far_in_source,
          w.far_in_destination,
          double(g.source.slots),
          double(g.destination.slots),
          g.overlap ? 1.0 / double(g.cut(t.problem, e, g.overlap_axis).tiles) : 1.0};
}

tile_choice complete_choice(const tiling_problem& tiling, const device_traits& traits,
                            const tile_extents& extents) {
  return {extents, block_threads(measure_tile(tiling, extents), traits, tuning::slots_per_thread)};
}

double estimate_cost(const tiling_problem& tiling, const tile_geometry& g) {
  const double bytes = double(g.elements * (tiling.source_size + tiling.destination_size));
  double cost = 0.06 * (g.source.bytes_touched(128) - double(g.source.run_bytes)) *
                    double(g.source.runs) / bytes +
                (g.overlap ? 0.1 : 2.0) *
                    (g.destination.bytes_touched(32) - double(g.destination.run_bytes)) *
                    double(g.destination.runs) / bytes;
  cost += (8 * double(g.source.runs) + 4 * double(g.destination.runs)) / bytes / g.fill;
  return cost + 0.2 * (1 / g.fill - 1) + 400 / bytes + bytes / 1e6;
}

int block_threads(const tile_geometry& geometry, const device_traits& traits,
                  std::int64_t slots_per_thread) {
  using kernels::WARP_LANES;
  const std::int64_t most =
      std::min<int>(traits.max_block_threads, kernels::MAX_TILE_THREADS) / WARP_LANES * WARP_LANES;
  const std::int64_t slots = std::max(geometry.source.slots, geometry.destination.slots);
  const std::int64_t rounds = std::max(slots_per_thread, divide_up(slots, most));
  return static_cast<int>(round_up(divide_up(slots, rounds), WARP_LANES));
}

std::optional<tile_choice> choose_tile(const tiling_problem& tiling, const device_traits& traits) {
  if (traits.max_block_threads < kernels::WARP_LANES) return std::nullopt;
  tile_choice best;
  double least_cost = std::numeric_limits<double>::infinity();
  for_each_tile_candidate(tiling, traits, [&](const auto& extents, const auto& geometry) {
    const double cost = estimate_cost(tiling, geometry);
    if (cost >= least_cost) return;
    least_cost = cost;
    best.extents = extents;
    best.threads = block_threads(geometry, traits, tuning::slots_per_thread);
  });
  if (best.extents.empty()) return std::nullopt;
  return best;
}

}  // namespace restride::detail::gpu
