#pragma once

// Fitted as bench/fit_profile.sh does it: tiles and walks on an H100, and launches on an H100 and
// an H200.

#include <array>

#include "plan/profile/profile.hpp"

namespace restride::detail::gpu::sm_90 {

inline constexpr auto aligned_tiles = std::to_array<weighted<cost_term>>({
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
});

inline constexpr auto shifted_tiles = std::to_array<weighted<cost_term>>({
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
});

inline constexpr auto walks = std::to_array<weighted<walk_term>>({
    {lines_read_twice, 0.309776},
    {lines_written_twice, 0.698405},
    {sectors_written_apart, 4.126707},
    {scattered_reads, 0.002027},
    {scattered_writes, 0.012255},
    {aliased_writes, 0.115240},
});

inline constexpr auto direct = std::to_array<weighted<launch_term>>({
    {start_up, 0.519607},
    {traffic, 0.040154},
    {traffic_past_cache, 0.324962},
    {last_blocks, 0.519547},
    {block_starts, 0.745326},
    {one_thread, 0.905486},
    {no_room_for_next, 0.180557},
    {idle_threads, 0.377281},
    {large_blocks, 0.253516},
    {bytes_resident, 0.587394},
    {passes, 0.128636},
    {read_requests, 0.171450},
    {fetched_in_vain, 0.347744},
    {runs_unfetched, 0.167060},
    {too_many_blocks, 0.343202},
    {too_many_waves, 0.297459},
    {too_much_issue, 0.265560},
});

inline constexpr auto transposing = std::to_array<weighted<launch_term>>({
    {start_up, 0.527371},
    {traffic, 0.255481},
    {traffic_past_cache, 0.440826},
    {last_blocks, 0.525946},
    {block_starts, 0.231421},
    {one_thread, 0.820928},
    {no_room_for_next, 0.251494},
    {idle_threads, 0.120618},
    {large_blocks, 0.021662},
    {bytes_resident, 0.090658},
    {cache_crowded, 0.326685},
    {issue, 0.092860},
    {stores, 1.101254},
    {passes, 0.147848},
    {read_requests, 0.424574},
    {fetched_in_vain, 0.160099},
    {runs_unfetched, 0.034337},
    {runs_read_apart, 0.037094},
    {runs_written_apart, 0.084273},
    {runs_written_far_apart, 0.013862},
    {pages_written, 0.257276},
    {written_in_part, 0.748510},
    {left_open, 4.572296},
    {too_many_blocks, 0.909702},
    {too_many_waves, 0.351844},
    {too_much_issue, 0.045566},
});

inline constexpr auto tiled = std::to_array<weighted<launch_term>>({
    {start_up, 1.885160},
    {traffic, 1.011320},
    {tile_excess, 1.557024},
});

inline constexpr profile fitted{90,     aligned_tiles, shifted_tiles, walks,
                                direct, transposing,   tiled};

}  // namespace restride::detail::gpu::sm_90
