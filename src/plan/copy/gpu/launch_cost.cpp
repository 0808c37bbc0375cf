#include "plan/copy/gpu/launch_cost.hpp"

#include <algorithm>

#include "kernels/common/types.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {
namespace {

/// Rises smoothly from 0 to 1, and is a half at the limit.
double share_beyond(double bytes, std::int64_t limit) {
  return bytes / (bytes + real(limit));
}

}  // namespace

launch_cost::launch_cost(const device_traits& traits, std::int64_t bytes_read,
                         std::int64_t bytes_written)
    : traits_{traits},
      bytes_read_{real(bytes_read)},
      bytes_{real(bytes_read + bytes_written)},
      memory_clocks_{bytes_ / (traits.sm_count * traits.bytes_per_clock)} {}

launch_cost::term_values launch_cost::terms(double tile_estimate) const {
  term_values term{};
  term[start_up] = tuning::start_clocks / clocks();
  term[traffic] = memory_clocks_ / clocks();
  term[tile_excess] = std::max(tile_estimate - 1, 0.0) * term[traffic];
  return term;
}

launch_cost::term_values launch_cost::terms(const kernel_work& work) const {
  term_values term = terms(1.0);
  add_multiprocessors(work, term);
  add_memory(work, term);
  return term;
}

void launch_cost::add_multiprocessors(const kernel_work& work, term_values& term) const {
  // A launch takes as long as its busiest multiprocessor.
  const double blocks = real(divide_up(work.blocks, traits_.sm_count));
  const double per_clock = 1 / clocks();
  const double busiest = blocks / real(work.blocks) * per_clock;
  const double room = real(std::max<std::int64_t>(
      std::min<std::int64_t>(
          {traits_.resident_blocks, traits_.resident_threads / work.threads,
           traits_.resident_registers / (work.threads * work.registers),
           traits_.resident_shared_bytes / (work.shared_bytes + tuning::reserved_shared_bytes)}),
      1));
  const double resident = std::min(blocks, room);
  const double shared_bytes = real(traits_.resident_shared_bytes);
  const double block_bytes = bytes_ / real(work.blocks);
  const double in_a_row =
      work.instructions / real(work.blocks * divide_up(work.threads, kernels::WARP_SIZE));

  term[last_blocks] = block_bytes / traits_.bytes_per_clock * per_clock;
  term[block_starts] = blocks * tuning::block_start_clocks * per_clock;
  term[one_thread] =
      (work.waits * tuning::load_clocks + in_a_row * tuning::instruction_clocks) * per_clock;
  // The next kernel starts early in what this one leaves free.
  term[no_room_for_next] = resident / room * term[start_up];
  term[idle_threads] = (1 - resident * work.threads / traits_.resident_threads) * term[traffic];
  term[large_blocks] = work.threads / real(kernels::MAX_TILE_THREADS) * term[traffic];
  term[bytes_resident] = resident * block_bytes / shared_bytes * term[traffic];
  // Loads in flight take room in the first-level cache, which has what shared memory leaves.
  term[cache_crowded] =
      squared(squared(squared(resident * real(work.shared_bytes) / shared_bytes))) * term[traffic];
  term[issue] = work.instructions / tuning::instructions_per_clock * busiest;
  term[stores] = work.stores * busiest;
  term[passes] = work.passes * busiest;
  term[read_requests] = work.lines_read * busiest;
  // Each of these is hidden behind the memory while it is small, and then takes over.
  term[too_many_blocks] = squared(term[block_starts]);
  term[too_many_waves] = squared(blocks / room * term[one_thread]);
  term[too_much_issue] = squared(term[issue]);
}

void launch_cost::add_memory(const kernel_work& work, term_values& term) const {
  const double per_byte = term[traffic] / bytes_;
  const double per_sector = per_byte * real(kernels::SECTOR_BYTES);
  const double per_line = per_byte * line_bytes;
  // While the cache takes up the writes, it hardly matters where they go.
  const double past_cache = share_beyond(bytes_, traits_.cache_bytes);
  const double written = work.destination_runs * per_line * past_cache;

  term[traffic_past_cache] = term[traffic] * past_cache;
  term[fetched_in_vain] = std::max(work.bytes_fetched - bytes_read_, 0.0) * per_byte;
  term[runs_unfetched] = work.fetches_ahead ? 0 : work.source_runs * per_line;
  term[runs_read_apart] = work.source_runs / real(work.blocks) / 128 * term[traffic_past_cache] *
                          share_beyond(real(work.source_run_spacing), tuning::distant_read_bytes);
  const double spacing = real(work.destination_run_spacing);
  term[runs_written_apart] = written * share_beyond(spacing, tuning::distant_write_bytes);
  term[runs_written_far_apart] = written * share_beyond(spacing, tuning::remote_write_bytes);
  term[pages_written] = work.pages_written * per_line;
  term[written_in_part] = work.sectors_split * per_sector;
  term[left_open] = work.sectors_left_open * per_sector;
}

}  // namespace restride::detail::gpu
