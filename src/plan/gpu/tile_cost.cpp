#include "plan/gpu/tile_cost.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/types.hpp"
#include "plan/gpu/neighbours.hpp"

namespace restride::detail::gpu {
namespace {

using namespace tuning;

constexpr double slot_bytes = kernels::VECTOR_BYTES;

double real(std::int64_t value) {
  return static_cast<double>(value);
}

// The bytes of the blocks that a run touches which are not its own.
double excess(const tile_side& side, std::int64_t block) {
  return side.bytes_touched(block) - real(side.run_bytes);
}

double weigh(const tile_cost::term_values& terms) {
  const bool shifts = terms[shifted_loads] > 0 || terms[shifted_stores] > 0;
  double sum = 0;
  for (std::size_t i = 0; i < terms.size(); ++i)
    sum += (shifts ? cost_weights[i].shifted : cost_weights[i].aligned) * terms[i];
  return sum;
}

}  // namespace

tile_cost::tile_cost(const tiling_problem& tiling, const tile_extents& extents,
                     const tile_geometry& geometry)
    : tiling_{tiling}, geometry_{geometry} {
  const tile_side& source = geometry.source;
  const tile_side& destination = geometry.destination;
  const double bytes = real(geometry.elements * (tiling.source_size + tiling.destination_size));
  const double source_runs = real(source.runs) / (bytes * source.run_fill);
  const double rows = real(destination.runs) / (bytes * destination.run_fill);
  // Overlapping tiles split sectors only at the true ends of a row.
  const double splitting_rows =
      geometry.overlap == 0
          ? rows
          : rows / real(geometry.cut(tiling.problem, extents, geometry.overlap_axis).tiles);
  const neighbour_walk walk = walk_to_neighbours(tiling, extents, geometry);

  term_values& term = memory_terms_;
  term[base] = 1;
  term[gaps_read] =
      real(source.runs * source.run_bytes - geometry.elements * tiling.source_size) / bytes;
  term[lines_shared_in_source] = excess(source, 128) * source_runs;
  term[sectors_split] = excess(destination, 32) * splitting_rows;
  term[sectors_split_far_apart] = term[sectors_split] * walk.far_in_destination;
  term[bursts_shared_in_destination] = excess(destination, 64) * rows;
  term[short_source_runs] = std::sqrt(source_runs);
  term[shifted_stores] =
      destination.is_unaligned() ? real(geometry.elements * tiling.destination_size) / bytes : 0;
  term[shifted_loads] =
      source.is_unaligned() ? real(geometry.elements * tiling.source_size) / bytes : 0;
  term[empty_edges] = 1 / geometry.fill - 1;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] != tiling.problem.axes[axis].extent) ++walked_axes_;
  }
}

tile_cost::term_values tile_cost::terms(int threads) const {
  const tile_side& source = geometry_.source;
  const tile_side& destination = geometry_.destination;
  const double useful_bytes =
      geometry_.fill * real(geometry_.elements * (tiling_.source_size + tiling_.destination_size));
  // These mirror kernels/tile_load.h.
  const int loads =
      tiling_.source_size < tiling_.destination_size ? 2 : (source.is_unaligned() ? 3 : 4);
  const double load_rounds = std::ceil(real(source.slots) / (threads * loads));
  const double store_rounds = std::ceil(real(destination.slots) / threads);

  const bool is_lean = !source.is_unaligned() && tiling_.source_size == tiling_.destination_size;
  const double blocks = std::floor(
      std::min({resident_blocks, (is_lean ? resident_lean_threads : resident_threads) / threads,
                resident_shared_bytes / (real(source.slots) * slot_bytes * 1.05 + 1024)}));

  const double per_store = (destination.is_unaligned() ? shifted_store_work : store_work) +
                           gather_work * slot_bytes / real(tiling_.destination_size);
  const double work =
      (load_rounds * loads * threads * (source.is_unaligned() ? shifted_load_work : 1) +
       real(destination.slots) * per_store + threads * (start_work + walk_work * walked_axes_)) *
      slot_bytes / useful_bytes;
  const double waiting = (load_rounds + store_rounds / 4 + 1) * 65536 / (blocks * useful_bytes);
  const double scarcity = 1024 / (blocks * threads);

  term_values term = memory_terms_;
  // Each is hidden while it is small, and then takes over.
  term[instructions] = work * work * work;
  term[exposed_latency] = waiting * waiting;
  term[few_resident_threads] = scarcity * scarcity;
  term[long_store_phase] = store_rounds;
  term[large_tiles] = useful_bytes / 65536;
  return term;
}

double tile_cost::estimate(int threads) const {
  return weigh(terms(threads));
}

double tile_cost::lower_bound() const {
  return weigh(memory_terms_);
}

}  // namespace restride::detail::gpu
