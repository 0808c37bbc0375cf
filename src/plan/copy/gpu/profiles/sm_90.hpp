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

inline constexpr weighted<launch_term> direct[]{
    {start_up, 0.7},        {traffic, 0.95},       {uneven_shares, 0.1},   {last_blocks, 0.3},
    {one_thread, 0.1},      {read_again, 0.1},     {fetched_in_vain, 0.8}, {written_in_part, 0.5},
    {too_many_blocks, 0.2}, {too_many_waves, 0.2}, {too_much_issue, 0.5},  {too_many_passes, 0.5},
    {too_many_requests, 1}, {runs_read, 0.02},     {runs_written, 0.02},
};

inline constexpr weighted<launch_term> transposing[]{
    {start_up, 0.7},        {traffic, 0.95},       {uneven_shares, 0.1},   {last_blocks, 0.3},
    {one_thread, 0.1},      {read_again, 0.1},     {fetched_in_vain, 0.8}, {written_in_part, 0.5},
    {too_many_blocks, 0.2}, {too_many_waves, 0.2}, {too_much_issue, 0.5},  {too_many_passes, 0.5},
    {too_many_requests, 1}, {runs_read, 0.02},     {runs_written, 0.02},
};

inline constexpr weighted<launch_term> tiled[]{
    {start_up, 1.8},
    {traffic, 1},
    {tile_excess, 1},
};

inline constexpr profile fitted{90,     aligned_tiles, shifted_tiles, walks,
                                direct, transposing,   tiled};

}  // namespace restride::detail::gpu::sm_90
