#include "plan/gpu/tile_choice.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "kernels/types.hpp"
#include "plan/gpu/tile_candidates.hpp"
#include "plan/gpu/tile_cost.hpp"
#include "plan/gpu/walk_cost.hpp"

namespace restride::detail::gpu {
namespace {

using kernels::WARP_LANES;

// The block size that gives each thread about this many slots, and covers whole destination runs,
// or equal parts of one.
int block_threads(const tile_geometry& geometry, const device_traits& traits,
                  std::int64_t slots_per_thread) {
  const tile_side& side = geometry.destination;
  const std::int64_t per_run = side.slots_per_run;
  const std::int64_t most_warps =
      std::min<int>(traits.max_block_threads, kernels::MAX_TILE_THREADS) / WARP_LANES;
  const std::int64_t warps =
      divide_up(std::max(geometry.source.slots, side.slots), slots_per_thread * WARP_LANES);
  const std::int64_t wanted = side.storing_lanes() * std::min(warps, most_warps);
  const std::int64_t covered = wanted >= per_run ? wanted / per_run * per_run
                                                 : divide_up(per_run, divide_up(per_run, wanted));
  return static_cast<int>(divide_up(covered, side.storing_lanes()) * WARP_LANES);
}

struct block_choice {
  double cost = std::numeric_limits<double>::infinity();
  int threads = 0;
};

block_choice cheapest_block(const tile_cost& cost, const tile_geometry& geometry,
                            const device_traits& traits) {
  block_choice best;
  int previous = 0;
  for (const int slots : tuning::slots_per_thread) {
    const int threads = block_threads(geometry, traits, slots);
    if (threads == previous) continue;
    previous = threads;
    if (const double estimate = cost.estimate(threads); estimate < best.cost)
      best = {estimate, threads};
  }
  return best;
}

}  // namespace

std::optional<tile_choice> choose_tile(const tiling_problem& tiling, const device_traits& traits) {
  if (traits.max_block_threads < WARP_LANES) return std::nullopt;
  block_choice best;
  tile_extents best_extents;
  for_each_tile_candidate(tiling, traits, [&](const auto& extents, const auto& geometry) {
    const tile_cost cost{tiling, extents, geometry};
    if (cost.lower_bound() >= best.cost) return;
    const block_choice block = cheapest_block(cost, geometry, traits);
    if (block.cost >= best.cost) return;
    best = block;
    best_extents = extents;
  });
  if (best.threads == 0) return std::nullopt;
  return tile_choice{best_extents, best.threads};
}

std::vector<tile_choice> rank_tiles(const tiling_problem& tiling, const device_traits& traits) {
  if (traits.max_block_threads < WARP_LANES) return {};
  std::set<tile_extents> seen;
  std::multimap<double, tile_choice> by_cost;
  for_each_tile_candidate(tiling, traits, [&](const auto& extents, const auto& geometry) {
    if (!seen.insert(extents).second) return;
    const block_choice block = cheapest_block({tiling, extents, geometry}, geometry, traits);
    by_cost.emplace(block.cost, tile_choice{extents, block.threads});
  });
  std::vector<tile_choice> ranked;
  ranked.reserve(by_cost.size());
  for (auto& [cost, choice] : by_cost) ranked.push_back(std::move(choice));
  return ranked;
}

std::vector<tile_choice> variations_of(const tile_choice& choice, const tiling_problem& tiling,
                                       const device_traits& traits) {
  const tile_geometry geometry = measure_tile(tiling, choice.extents);
  std::vector<tile_choice> others;
  std::set<int> seen{choice.threads};
  for (const int slots : tuning::slots_per_thread) {
    const int threads = block_threads(geometry, traits, slots);
    if (seen.insert(threads).second) others.push_back({choice.extents, threads, choice.walk});
  }
  const std::size_t walks = rank_walks(tiling, choice.extents, geometry).size();
  for (std::size_t walk = 0; walk < std::min(walks, tuning::timed_walks); ++walk) {
    if (walk != choice.walk) others.push_back({choice.extents, choice.threads, walk});
  }
  return others;
}

}  // namespace restride::detail::gpu
