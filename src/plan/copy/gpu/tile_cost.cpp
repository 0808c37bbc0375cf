#include "plan/copy/gpu/tile_cost.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/common/types.hpp"
#include "plan/profile/gpu.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {
namespace {

using namespace tuning;

constexpr double slot_bytes = kernels::VECTOR_BYTES;

}  // namespace

tile_cost::tile_cost(const tiling_problem& tiling, const tile_extents& extents,
                     const tile_geometry& geometry)
    : tiling_{tiling}, geometry_{geometry} {
  const profile& fitted = profile_for(tiling.device);
  weights_ = geometry.is_unaligned() ? fitted.shifted_tiles : fitted.aligned_tiles;
  const tile_side& source = geometry.source;
  const tile_side& destination = geometry.destination;
  const double bytes = real(geometry.elements * (tiling.source_size + tiling.destination_size));
  const double runs = real(source.runs) / (bytes * source.run_fill);
  const double rows = real(destination.runs) / (bytes * destination.run_fill);
  // Overlapping tiles split sectors only at the true ends of a row.
  const double splitting_rows =
      geometry.overlap_axis < 0
          ? rows
          : rows / real(geometry.cut(tiling.problem, extents, geometry.overlap_axis).tiles);

  term_values& term = memory_terms_;
  term[base] = 1;
  term[gaps_read] =
      real(source.runs * source.run_bytes - geometry.elements * tiling.source_size) / bytes;
  term[lines_shared_in_source] = source.excess(line_bytes) * runs;
  term[sectors_split] = destination.excess(32) * splitting_rows;
  term[bursts_shared_in_destination] = destination.excess(64) * rows;
  // Each has an entry in the tables, and is in another page of DRAM.
  term[source_runs] = real(source.runs) / 128;
  term[destination_runs] = real(destination.runs) / 128;
  term[short_source_runs] = 64 * runs;
  term[short_destination_runs] = 64 * rows;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] != tiling.problem.axes[axis].extent) ++walked_axes_;
  }
}

tile_cost::term_values tile_cost::terms(int threads) const {
  const tile_side& source = geometry_.source;
  const tile_side& destination = geometry_.destination;
  const double lanes = slot_bytes / real(tiling_.destination_size);

  // These mirror kernels/tile_load.h and kernels/tile_store.h.
  const bool shifts_loads = source.is_unaligned() && !geometry_.loads_directly;
  const bool widens = tiling_.source_size < tiling_.destination_size && !geometry_.loads_directly;
  const int loads = widens ? 2 : (shifts_loads ? 3 : 4);
  const double load_iterations = std::ceil(real(source.slots) / (threads * loads));
  const int storing = threads / kernels::WARP_SIZE * destination.storing_threads_per_warp();
  const double per_run = real(destination.slots_per_run);
  const double parts = std::ceil(per_run / storing);
  const double store_iterations =
      parts * std::ceil(real(destination.runs) / std::max(std::floor(storing / per_run), 1.0));

  const bool has_channels = !tiling_.problem.channels.empty();
  const double per_element = gather_work + (tiling_.problem.operation.is_move() ? 0 : convert_work);
  const double per_store = (destination.is_unaligned() ? shifted_store_work : store_work) +
                           lanes * per_element + (has_channels ? channel_work : 0);
  const double per_thread = load_iterations * loads * (shifts_loads ? shifted_load_work : 1) +
                            store_iterations * per_store + parts * part_work + start_work +
                            walk_work * walked_axes_;
  // Faster memory leaves a multiprocessor less time for each byte.
  const device_traits& device = tiling_.device;
  const double haste = device.bytes_per_clock / device_traits{}.bytes_per_clock;
  const double work = haste * per_thread * threads * slot_bytes / useful_bytes();
  // Directly loaded runs keep to whole vectors, so eight slots of a row fill the banks.
  const double conflicts =
      geometry_.loads_directly ? std::clamp(std::ceil((per_run - 1) / 8), 1.0, 4.0) : 1;
  const double passes = haste * (conflicts * lanes + (destination.is_unaligned() ? 8 : 0)) *
                        real(destination.slots) / useful_bytes();

  const double staged_bytes = real(geometry_.staged_bytes);
  const double resident_shared_bytes = real(device.resident_shared_bytes);
  const double blocks = std::max(
      1.0, std::floor(
               std::min({real(device.resident_blocks),
                         real(std::min(device.resident_threads, resident_tile_threads)) / threads,
                         resident_shared_bytes / (staged_bytes * 1.05 + reserved_shared_bytes)})));
  const double resident_bytes = blocks * useful_bytes() / 65536 / haste;
  const double waits = (geometry_.loads_directly ? 1 : load_iterations) +
                       store_iterations * (has_channels ? 0.5 : 0.25) + 1;

  term_values term = memory_terms_;
  // Each is hidden while it is small, and then takes over.
  term[instructions] = squared(work);
  term[too_many_instructions] = squared(squared(work));
  term[bank_conflicts] = passes * work;
  term[exposed_latency] = squared(waits / resident_bytes);
  term[many_resident_bytes] = blocks * useful_bytes() / resident_shared_bytes;
  // Loads in flight take room in the first-level cache, which has what shared memory leaves.
  term[little_cache_left] = squared(squared(blocks * staged_bytes / resident_shared_bytes));
  term[few_resident_threads] = squared(1024 / (blocks * threads));
  return term;
}

double tile_cost::estimate(int threads) const {
  return weigh(terms(threads), weights_);
}

double tile_cost::lower_bound() const {
  return weigh(memory_terms_, weights_);
}

double tile_cost::crowding(double conflicts) const {
  const double gathered =
      real(geometry_.destination.slots) * slot_bytes / real(tiling_.destination_size);
  return crowding_weight *
         std::max(conflicts * gathered / useful_bytes() - crowded_passes_per_byte, 0.0);
}

double tile_cost::useful_bytes() const {
  return geometry_.fill *
         real(geometry_.elements * (tiling_.source_size + tiling_.destination_size));
}

}  // namespace restride::detail::gpu
