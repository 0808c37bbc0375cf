#include "plan/copy/gpu/launch_cost.hpp"

#include <algorithm>

#include "kernels/common/types.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {
namespace {

double real(std::int64_t value) {
  return static_cast<double>(value);
}

double squared(double x) {
  return x * x;
}

}  // namespace

launch_cost::launch_cost(const device_traits& traits, std::int64_t bytes_read,
                         std::int64_t bytes_written)
    : traits_{traits},
      bytes_read_{real(bytes_read)},
      bytes_{real(bytes_read + bytes_written)},
      memory_clocks_{bytes_ / (traits.compute_units * traits.bytes_per_clock)} {}

launch_cost::term_values launch_cost::terms(double tile_estimate) const {
  term_values term{};
  term[start_up] = tuning::start_clocks / clocks();
  term[traffic] = memory_clocks_ / clocks();
  term[tile_excess] = std::max(tile_estimate - 1, 0.0) * term[traffic];
  return term;
}

launch_cost::term_values launch_cost::terms(const kernel_work& work) const {
  constexpr double sector_bytes = kernels::SECTOR_BYTES;
  // A launch takes as long as its busiest multiprocessor.
  const double blocks = real(divide_up(work.blocks, traits_.compute_units));
  const double share = blocks / real(work.blocks);
  const double per_clock = 1 / clocks();
  const double busiest = share * per_clock;
  const double per_byte = memory_clocks_ / bytes_ * per_clock;

  const double resident = real(std::max<std::int64_t>(
      std::min<std::int64_t>(
          {traits_.resident_blocks, traits_.resident_threads / work.threads,
           traits_.resident_shared_bytes / (work.shared_bytes + tuning::reserved_shared_bytes)}),
      1));
  const double in_a_row =
      work.instructions / real(work.blocks * divide_up(work.threads, kernels::WARP_LANES));
  const double block_clocks =
      work.waits * tuning::load_clocks + in_a_row * tuning::instruction_clocks;

  term_values term = terms(1.0);
  term[uneven_shares] = (share * traits_.compute_units - 1) * term[traffic];
  term[last_blocks] = bytes_ / real(work.blocks) / traits_.bytes_per_clock * per_clock;
  term[block_starts] = blocks * tuning::block_start_clocks * per_clock;
  term[one_thread] = block_clocks * per_clock;
  term[waves] = blocks / resident * term[one_thread];
  term[issue] = work.instructions / tuning::instructions_per_clock * busiest;
  term[passes] = work.passes * busiest;
  term[read_requests] = work.lines_read * busiest;
  term[write_requests] = work.lines_written * busiest;
  term[read_again] = std::max(work.sectors_read * sector_bytes - bytes_read_, 0.0) * per_byte;
  term[fetched_in_vain] = std::max(work.bytes_fetched - bytes_read_, 0.0) * per_byte;
  term[written_in_part] = work.sectors_split * sector_bytes * per_byte;
  term[runs_read] = work.source_runs * line_bytes * per_byte;
  term[runs_written] = work.destination_runs * line_bytes * per_byte;
  term[pages_read] = work.pages_read * line_bytes * per_byte;
  term[pages_written] = work.pages_written * line_bytes * per_byte;
  term[left_open] = work.sectors_left_open * sector_bytes * per_byte;
  term[work.fetches_ahead ? fetching : runs_unfetched] =
      term[work.fetches_ahead ? traffic : runs_read];
  // Loads in flight take room in the first-level cache, which has what shared memory leaves.
  const double full = std::min(resident, blocks) *
                      real(work.shared_bytes + tuning::reserved_shared_bytes) /
                      real(traits_.resident_shared_bytes);
  term[cache_crowded] = squared(squared(squared(full))) * term[traffic];
  term[bytes_resident] = std::min(resident, blocks) * bytes_ / real(work.blocks) /
                         real(traits_.resident_shared_bytes) * term[traffic];
  // Each of these is hidden behind the memory while it is small, and then takes over.
  term[too_many_blocks] = squared(term[block_starts]);
  term[too_many_waves] = squared(term[waves]);
  term[too_much_issue] = squared(term[issue]);
  term[too_many_passes] = squared(term[passes]);
  term[too_many_requests] = squared(term[read_requests] + term[write_requests]);
  return term;
}

}  // namespace restride::detail::gpu
