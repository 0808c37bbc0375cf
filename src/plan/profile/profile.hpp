#pragma once

// The fitted part of the GPU planner. An estimate is a weighted sum of terms, and each architecture
// has a file of weights beside this one.

#include <cstdint>
#include <span>

#include "plan/common/traits.hpp"

namespace restride::detail::gpu {

/// The terms of tile_cost.cpp. Most count something for each useful byte.
enum cost_term : std::uint8_t {
  base,
  gaps_read,
  lines_shared_in_source,
  sectors_split,
  bursts_shared_in_destination,
  source_runs,
  destination_runs,
  short_source_runs,
  short_destination_runs,
  instructions,
  too_many_instructions,
  bank_conflicts,
  exposed_latency,
  many_resident_bytes,
  little_cache_left,
  few_resident_threads,
  cost_term_count
};

/// The terms of walk_cost.cpp. Each is weighted by its side's share of the traffic.
enum walk_term : std::uint8_t {
  lines_read_twice,
  lines_written_twice,
  sectors_written_apart,
  scattered_reads,
  scattered_writes,
  aliased_writes,
  walk_term_count
};

/// The terms of launch_cost.cpp. Each is a time, over that of a plain kernel.
enum launch_term : std::uint8_t {
  start_up,
  traffic,
  traffic_past_cache,
  tile_excess,
  last_blocks,
  block_starts,
  one_thread,
  no_room_for_next,
  idle_threads,
  large_blocks,
  bytes_resident,
  cache_crowded,
  issue,
  stores,
  passes,
  read_requests,
  fetched_in_vain,
  runs_unfetched,
  runs_read_apart,
  runs_written_apart,
  runs_written_far_apart,
  pages_written,
  written_in_part,
  left_open,
  too_many_blocks,
  too_many_waves,
  too_much_issue,
  launch_term_count
};

template <class Term>
struct weighted {
  Term term;
  double weight;
};

/// A term that is not listed counts for nothing.
template <class Term>
using weights = std::span<const weighted<Term>>;

template <class Values, class Term>
double weigh(const Values& terms, weights<Term> listed) {
  double sum = 0;
  for (const auto& [term, weight] : listed) sum += weight * terms[term];
  return sum;
}

struct profile {
  int architecture;
  /// Aligned tiles are limited by DRAM alone, and shifted ones by the multiprocessors too.
  weights<cost_term> aligned_tiles;
  weights<cost_term> shifted_tiles;
  weights<walk_term> walks;
  weights<launch_term> direct;
  weights<launch_term> transposing;
  weights<launch_term> tiled;
};

/// The one of the nearest architecture.
const profile& profile_for(const device_traits& traits);

}  // namespace restride::detail::gpu
