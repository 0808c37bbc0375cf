#include "plan/copy/gpu/tile_choice.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "kernels/common/types.hpp"
#include "plan/copy/gpu/tile_candidates.hpp"
#include "plan/copy/gpu/tile_cost.hpp"
#include "plan/copy/gpu/walk_cost.hpp"
#include "plan/profile/gpu.hpp"

namespace restride::detail::gpu {
namespace {

using kernels::WARP_SIZE;

// The block size that gives each thread about this many slots, and covers whole destination runs,
// or equal parts of one.
int block_threads(const tile_geometry& geometry, const device_traits& traits,
                  std::int64_t slots_per_thread) {
  const tile_side& side = geometry.destination;
  const std::int64_t per_run = side.slots_per_run;
  const std::int64_t most_warps =
      std::min<int>(traits.max_block_threads, kernels::MAX_TILE_THREADS) / WARP_SIZE;
  const std::int64_t warps =
      divide_up(std::max(geometry.source.slots, side.slots), slots_per_thread * WARP_SIZE);
  const std::int64_t wanted = side.storing_threads_per_warp() * std::min(warps, most_warps);
  const std::int64_t covered = wanted >= per_run ? wanted / per_run * per_run
                                                 : divide_up(per_run, divide_up(per_run, wanted));
  return static_cast<int>(divide_up(covered, side.storing_threads_per_warp()) * WARP_SIZE);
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

double estimate_before_padding(const tiling_problem& tiling, const tile_choice& choice) {
  return tile_cost{tiling, choice.extents, measure_tile(tiling, choice.extents)}.estimate(
      choice.threads);
}

}  // namespace

std::optional<tabulated_tile> tabulate(const tiling_problem& tiling, const tile_choice& choice) {
  const tile_geometry geometry = measure_tile(tiling, choice.extents);
  if (!offsets_fit_tables(tiling.problem, choice.extents, geometry)) return std::nullopt;
  tile_tables tables = build_tile_tables(tiling, choice.extents, geometry, choice.threads);
  const tile_cost cost{tiling, choice.extents, geometry};
  const double crowding = cost.crowding(tables.padding.conflicts);
  return tabulated_tile{choice, geometry, std::move(tables),
                        cost.estimate(choice.threads) + crowding, crowding};
}

std::vector<walk_step> order_tiles(const tiling_problem& tiling, const tile_choice& choice,
                                   const tile_geometry& geometry) {
  const std::vector<tile_walk> walks = rank_walks(tiling, choice.extents, geometry);
  std::vector<walk_step> steps;
  for (const int index : walks.at(choice.walk).axes) {
    const copy_axis& axis = tiling.problem.axes[index];
    const axis_cut cut = geometry.cut(tiling.problem, choice.extents, index);
    steps.push_back({{cut.tiles, axis.source_stride * cut.step, axis.destination_stride * cut.step,
                      axis.channel_stride * cut.step},
                     edge_bit(tiling.problem, choice.extents, geometry, index),
                     index == geometry.overlap_axis});
  }
  return steps;
}

std::optional<tabulated_tile> choose_tile(const tiling_problem& tiling,
                                          const device_traits& traits) {
  const std::vector<tile_choice> favourite = rank_tiles(tiling, traits, 1);
  if (favourite.empty()) return std::nullopt;
  std::optional<tabulated_tile> best = tabulate(tiling, favourite.front());
  if (!best || best->crowding <= 0) return best;

  // Padding takes too long to try on every candidate, and seldom fails.
  for (const tile_choice& choice : rank_tiles(tiling, traits, tuning::most_padded_tiles)) {
    if (choice.extents == favourite.front().extents) continue;
    if (estimate_before_padding(tiling, choice) >= best->cost) break;
    std::optional<tabulated_tile> other = tabulate(tiling, choice);
    if (other && other->cost < best->cost) best = std::move(other);
  }
  return best;
}

std::vector<tile_choice> rank_tiles(const tiling_problem& tiling, const device_traits& traits,
                                    std::size_t most) {
  if (traits.max_block_threads < WARP_SIZE) return {};
  std::multimap<double, tile_choice> by_cost;
  double cost_to_beat = std::numeric_limits<double>::infinity();
  for_each_tile_candidate(tiling, traits, [&](const auto& extents, const auto& geometry) {
    const tile_cost cost{tiling, extents, geometry};
    if (cost.lower_bound() >= cost_to_beat) return;
    const block_choice block = cheapest_block(cost, geometry, traits);
    if (block.cost >= cost_to_beat) return;
    const auto [first, last] = by_cost.equal_range(block.cost);
    if (std::any_of(first, last, [&](const auto& seen) { return seen.second.extents == extents; }))
      return;
    by_cost.emplace(block.cost, tile_choice{extents, block.threads});
    if (by_cost.size() > most) by_cost.erase(std::prev(by_cost.end()));
    if (by_cost.size() == most) cost_to_beat = by_cost.rbegin()->first;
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
