#pragma once

// The CPU planners' limits and costs, each part for the file that it is named after. They were
// chosen by timing on the processors that the comments name: those of copies with `make bench
// DEVICE=cpu ONLY=layouts,random`, and those of mapped copies with `make bench DEVICE=cpu
// ONLY=everyday`.

#include <cstdint>

namespace restride::detail::cpu::tuning {

namespace cpu_plan {
// Shorter stretches of the destination cost more to start than to scatter one by one.
inline constexpr std::int64_t shortest_dense_row_bytes = 32;
// A row this long pays for its own start.
inline constexpr std::int64_t long_row_bytes = 512;
// A run this long on both sides can be visited in any order at full speed.
inline constexpr std::int64_t long_run_bytes = 2048;
// Casting planes first takes a call for each, and room for all in the level-1 cache.
inline constexpr std::int64_t shortest_cast_plane = 128;
inline constexpr std::int64_t most_cast_planes = 16;
// A loop over fewer steps costs more to start than to run.
inline constexpr std::int64_t fewest_scattered_steps = 8;
// Shuffles gather runs of up to this many bytes faster than moves do, however far apart they are.
inline constexpr std::int64_t longest_sparse_shuffled_run = 4;
}  // namespace cpu_plan

namespace plan_cost {
// More lines than this at multiples of a page apart crowd each other, in caches and in memory.
inline constexpr std::int64_t most_lines_in_set = 4;
inline constexpr std::int64_t rows_in_flight = 16;
// The rest were measured on Zen 3, on 330 permutations that more than one plan could take.
inline constexpr std::int64_t short_run_bytes = 160;
inline constexpr double transposed_window_cost = 4.2;
inline constexpr double segment_cost = 50;
inline constexpr double gathered_cell_cost = 3;
inline constexpr double gathered_row_cost = 20;
inline constexpr double listed_step_cost = 4;
inline constexpr double streamed_run_cost = 45;
inline constexpr double ragged_run_cost = 100;
// Each vector of a shuffle is set up once a row, which takes as long as this many periods.
inline constexpr double set_up_periods = 3;
// Beyond this many, the windows' tables and offsets no longer fit the registers.
inline constexpr std::int64_t few_windows = 4;
inline constexpr double many_windows_factor = 1.15;
inline constexpr double one_element_windows_factor = 1.8;
inline constexpr double crowded_factor = 2.5;
inline constexpr double free_streams = 7.5;
}  // namespace plan_cost

namespace tile_size {
// Measured with `restride bench --device cpu` on an EPYC (Zen 3), whose level 2 holds 512 KiB.
inline constexpr std::int64_t source_run_bytes = 1024;
inline constexpr std::int64_t short_destination_run_bytes = 256;
inline constexpr std::int64_t smallest_matrix_bytes = std::int64_t{32} << 10;
inline constexpr std::int64_t largest_matrix_bytes = std::int64_t{256} << 10;
// A copy that stays in the cache needs no long runs, and enough tiles for its threads.
inline constexpr std::int64_t largest_cached_matrix_bytes = std::int64_t{128} << 10;
inline constexpr std::int64_t band_bytes = std::int64_t{16} << 10;
inline constexpr std::int64_t most_band_rows = 2048;  // Each may hold back a line.
inline constexpr std::int64_t linear_tile_bytes = std::int64_t{8} << 10;
inline constexpr std::int64_t shortest_linear_row_bytes = 1024;
// At twice this, memory idles between the bursts of prefetches. At a third, the calls cost too
// much.
inline constexpr std::int64_t piece_bytes = 1536;
// With nothing to gather, all of a piece's prefetches come at once.
inline constexpr std::int64_t ungathered_piece_bytes = 1024;
// Each vector of a shuffle is set up once a piece.
inline constexpr std::int64_t fewest_periods = 8;
// A transposition prefetches as it goes, so its pieces can be larger.
inline constexpr std::int64_t transposed_piece_bytes = 8192;
inline constexpr std::int64_t transposed_strip_bytes = 4096;
// The list of a tile's steps is read for each strip, so it must stay in the level-1 cache.
inline constexpr std::int64_t many_steps = 512;
inline constexpr std::int64_t longest_row_period = 1024;
// Longer rows pay for their own start.
inline constexpr std::int64_t longest_joined_row_bytes = 1024;
// On Zen 5, linear tiles that stay in the cache gain a fifth by being this many times as large.
inline constexpr std::int64_t cached_growth = 4;
// Measured on Sapphire Rapids.
inline constexpr std::int64_t narrow_destination_run_bytes = 64;
// A row that is cut cannot share a line with the next row, which costs a short one the most.
inline constexpr std::int64_t longest_uncut_row_bytes = 512;
}  // namespace tile_size

namespace matrix_axes {
// A matrix with shorter runs of the source, or fewer bytes, takes in further segments of rows.
inline constexpr std::int64_t long_reach_bytes = std::int64_t{16} << 10;
inline constexpr std::int64_t small_matrix_bytes = std::int64_t{32} << 10;
// Measured on Zen 3: shorter rows cost more to start than to write, and the second even more than
// a transposition that fills under half of each vector.
inline constexpr std::int64_t short_row_bytes = 256;
inline constexpr std::int64_t tiny_row_bytes = 40;
}  // namespace matrix_axes

namespace shuffle_table {
// From this size on, an overlapping last vector wastes little, and keeps the table short.
inline constexpr std::int64_t long_cell_bytes = 64;
}  // namespace shuffle_table

namespace join {
// Inputs of this mean size, or less, are appended with no plan.
inline constexpr std::int64_t largest_appended_bytes = 32 << 10;
inline constexpr std::int64_t task_bytes = 256 << 10;
}  // namespace join

namespace row_resizer {
// With more taps, transposing is the faster. Chosen on Zen 5 with `make bench
// ONLY=frames,cpu_jobs`.
inline constexpr std::uint32_t most_column_taps = 4;
inline constexpr std::uint32_t most_row_taps = 64;
}  // namespace row_resizer

namespace parts {
// Rows of one source that are this long can be written in a pass of their own at full speed.
inline constexpr std::int64_t long_row_bytes = 2048;
// A transposition in registers needs rows of about this length.
inline constexpr std::int64_t shortest_transposed_bytes = 32;
// A band holds a few lines of each source, and must fit the level-2 cache.
inline constexpr std::int64_t most_grouped_sources = 256;
// Patches split so few interleaved channels as quickly.
inline constexpr std::int64_t most_shuffled_channels = 4;
// Less than this stays in the cache, in whatever order it is read.
inline constexpr std::int64_t smallest_cut_bytes = std::int64_t{32} << 10;
}  // namespace parts

namespace band_plan {
// The bytes of a longer element become an axis, which bands can cut.
inline constexpr std::int64_t largest_element_bytes = 256;
// A band this long pays for its own start.
inline constexpr std::int64_t long_band_bytes = 1024;
// A cell that holds a list needs a new recipe for each call, which fewer cells do not pay for.
inline constexpr std::int64_t fewest_listed_cells = 64;
}  // namespace band_plan

namespace cell_plan {
// All measured on an EPYC (Zen 3), whose level 1 holds 32 KiB and whose level 2 holds 512 KiB.
inline constexpr std::int64_t band_bytes = 4096;
inline constexpr std::int64_t largest_band_bytes = std::int64_t{64} << 10;
// Each segment or patch is set up once a band, and should then move about this much.
inline constexpr std::int64_t bytes_per_setup = 256;
// The source that sharing axes read together, unless that would leave their runs too short.
inline constexpr std::int64_t shared_source_bytes = std::int64_t{32} << 10;
inline constexpr std::int64_t fewest_shared_steps = 256;
// Fewer cells do not pay for setting up vectors.
inline constexpr std::int64_t fewest_vector_cells = 16;
// So many bytes are transposed in the time of one segment or window.
inline constexpr std::int64_t transposed_bytes_per_move = 10;
// Of each plane in a woven band. Those that come from memory must be longer.
inline constexpr std::int64_t split_plane_bytes = 64;
inline constexpr std::int64_t source_plane_bytes = 256;
// The core itself runs far enough ahead of shorter ranges that lie apart.
inline constexpr std::int64_t shortest_prefetched_bytes = 128;
}  // namespace cell_plan

}  // namespace restride::detail::cpu::tuning
