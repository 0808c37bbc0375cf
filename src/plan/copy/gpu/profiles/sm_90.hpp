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
    {start_up, 0.46},      {traffic, 0.69},         {uneven_shares, 0.85}, {block_starts, 0.51},
    {one_thread, 0.95},    {waves, 0.24},           {issue, 0.38},         {passes, 0.056},
    {read_requests, 0.79}, {write_requests, 0.13},  {read_again, 0.04},    {fetched_in_vain, 0.4},
    {runs_read, 0.034},    {too_many_blocks, 0.33},
};

inline constexpr weighted<launch_term> transposing[]{
    {start_up, 0.46},        {traffic, 0.72},         {last_blocks, 0.18},
    {one_thread, 1.33},      {waves, 0.54},           {passes, 0.34},
    {read_requests, 0.32},   {fetched_in_vain, 0.3},  {written_in_part, 0.38},
    {too_many_blocks, 0.74}, {too_many_waves, 0.085}, {cache_crowded, 0.2},
    {pages_read, 0.05},      {pages_written, 0.05},   {left_open, 1},
};

inline constexpr weighted<launch_term> tiled[]{
    {start_up, 2.4},
    {traffic, 1.03},
    {tile_excess, 0.8},
};

inline constexpr profile fitted{90,     aligned_tiles, shifted_tiles, walks,
                                direct, transposing,   tiled};

}  // namespace restride::detail::gpu::sm_90
