#pragma once

#include "plan/copy/gpu/profile.hpp"

namespace restride::detail::gpu::sm_90 {

inline constexpr weighted<cost_term> aligned_tiles[]{
    {base, 0.857194},
    {gaps_read, 0.047021},
    {lines_shared_in_source, 0.023630},
    {sectors_split, 0.885520},
    {source_runs, 0.014234},
    {destination_runs, 0.008328},
    {short_source_runs, 0.069031},
    {short_destination_runs, 0.074110},
    {exposed_latency, 0.026927},
    {many_resident_bytes, 0.068120},
    {little_cache_left, 0.054401},
    {few_resident_threads, 0.070944},
};

inline constexpr weighted<cost_term> shifted_tiles[]{
    {base, 0.870434},
    {lines_shared_in_source, 0.049117},
    {sectors_split, 2.261860},
    {bursts_shared_in_destination, 0.082904},
    {source_runs, 0.018964},
    {destination_runs, 0.003742},
    {short_destination_runs, 0.019453},
    {instructions, 0.000574},
    {too_many_instructions, 0.000076},
    {bank_conflicts, 0.005221},
    {exposed_latency, 0.015332},
    {many_resident_bytes, 0.093943},
    {few_resident_threads, 0.054832},
};

inline constexpr weighted<walk_term> walks[]{
    {lines_read_twice, 0.309776},      {lines_written_twice, 0.698405},
    {sectors_written_apart, 4.126707}, {scattered_reads, 0.002027},
    {scattered_writes, 0.012255},      {aliased_writes, 0.115240},
};

inline constexpr auto direct = std::to_array<weighted<launch_term>>({
    {start_up, 0.462110},
    {traffic_past_cache, 0.239241},
    {last_blocks, 0.311804},
    {block_starts, 0.701150},
    {one_thread, 1.067145},
    {no_room_for_next, 0.165692},
    {idle_threads, 0.430175},
    {large_blocks, 0.302244},
    {bytes_resident, 0.720796},
    {stores, 0.381693},
    {passes, 0.122466},
    {read_requests, 0.318794},
    {fetched_in_vain, 0.015334},
    {runs_unfetched, 0.157099},
    {too_many_blocks, 0.492715},
    {too_many_waves, 0.458577},
    {too_much_issue, 0.221193},
});

inline constexpr auto transposing = std::to_array<weighted<launch_term>>({
    {start_up, 0.565735},
    {traffic, 0.212946},
    {traffic_past_cache, 0.340170},
    {last_blocks, 0.642446},
    {block_starts, 0.491277},
    {one_thread, 0.737703},
    {no_room_for_next, 0.148119},
    {idle_threads, 0.130588},
    {large_blocks, 0.031636},
    {bytes_resident, 0.134836},
    {cache_crowded, 0.360051},
    {issue, 0.166063},
    {stores, 1.763205},
    {passes, 0.154430},
    {read_requests, 0.390399},
    {fetching, 0.030299},
    {fetched_in_vain, 0.058989},
    {runs_unfetched, 0.035366},
    {runs_read_apart, 0.059726},
    {runs_written_apart, 0.068618},
    {runs_written_far_apart, 0.112734},
    {pages_written, 0.103260},
    {written_in_part, 0.139797},
    {left_open, 0.916122},
    {too_many_waves, 0.377391},
    {too_much_issue, 0.052119},
});

inline constexpr auto tiled = std::to_array<weighted<launch_term>>({
    {start_up, 1.958978},
    {traffic, 1.025842},
    {tile_excess, 1.548707},
});

inline constexpr profile fitted{90,     aligned_tiles, shifted_tiles, walks,
                                direct, transposing,   tiled};

}  // namespace restride::detail::gpu::sm_90
