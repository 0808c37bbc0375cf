#include "plan/copy/cpu/tile_size.hpp"

#include <algorithm>

namespace restride::detail::cpu {
namespace {

// Measured with `restride bench --device cpu` on an EPYC (Zen 3), whose level 2 holds 512 KiB.
constexpr std::int64_t source_run_bytes = 1024;
constexpr std::int64_t short_destination_run_bytes = 256;
constexpr std::int64_t smallest_matrix_bytes = std::int64_t{32} << 10;
constexpr std::int64_t largest_matrix_bytes = std::int64_t{128} << 10;
constexpr std::int64_t band_bytes = std::int64_t{16} << 10;
constexpr std::int64_t most_band_rows = 2048;  // Each may hold back a line.
constexpr std::int64_t linear_tile_bytes = std::int64_t{8} << 10;
constexpr std::int64_t shortest_linear_row_bytes = 1024;
// At twice this, memory idles between the bursts of prefetches. At a third, the calls cost too
// much.
constexpr std::int64_t piece_bytes = 1536;
// With nothing to gather, all of a piece's prefetches come at once.
constexpr std::int64_t ungathered_piece_bytes = 1024;
// Each vector of a shuffle is set up once a piece.
constexpr std::int64_t fewest_periods = 8;
// A transposition prefetches as it goes, so its pieces can be larger.
constexpr std::int64_t transposed_piece_bytes = 8192;
constexpr std::int64_t transposed_strip_bytes = 4096;

/// A multiple of `unit` near `size` that cuts `count` evenly, or `count` if that is near.
std::int64_t even_cut(std::int64_t count, std::int64_t size, std::int64_t unit) {
  const std::int64_t pieces = std::max<std::int64_t>(1, (count + size / 2) / size);
  return std::min(count, divide_up(divide_up(count, pieces), unit) * unit);
}

/// The fewest cells of `bytes` that fill whole lines, or 1 if that is more than `most`.
std::int64_t cells_in_whole_lines(std::int64_t bytes, std::int64_t most) {
  const std::int64_t cells = line_bytes / std::min(bytes & -bytes, line_bytes);
  return cells <= most ? cells : 1;
}

std::int64_t wider_cell_bytes(const cpu_plan& plan) {
  return std::max(plan.cell_source_bytes(), plan.cell_destination_bytes());
}

/// The steps in a piece of one row. Pieces of whole lines keep the alignment of the row's start.
std::int64_t row_piece_steps(const cpu_plan& plan) {
  const std::int64_t cell = plan.cell_destination_bytes();
  const std::int64_t periods = fewest_periods * plan.shuffle.steps;
  const std::int64_t bytes =
      plan.gather == gather_kind::none ? ungathered_piece_bytes : piece_bytes;
  const std::int64_t steps = std::max(divide_up(bytes, wider_cell_bytes(plan)), periods);
  const std::int64_t unit =
      std::max(cells_in_whole_lines(cell, steps),
               plan.gather == gather_kind::weave ? line_bytes / plan.operation.source.size() : 1);
  return std::max(steps / unit, std::int64_t{1}) * unit;
}

void size_strips(cpu_plan& plan) {
  const std::int64_t row_bytes = plan.tile_steps * wider_cell_bytes(plan);
  if (plan.gather != gather_kind::transpose) {
    plan.strip_rows = std::clamp<std::int64_t>(piece_bytes / row_bytes, 1, plan.tile_rows);
    plan.piece_steps = row_piece_steps(plan);
    return;
  }
  // A strip takes whole lines of the source, and a piece of it whole squares.
  const std::int64_t size = plan.cell_source_bytes();
  const std::int64_t line = line_bytes / size;
  const std::int64_t side = window_bytes / size;
  plan.strip_rows =
      std::min(plan.tile_rows, divide_up(transposed_strip_bytes, row_bytes * line) * line);
  plan.piece_steps = divide_up(transposed_piece_bytes, plan.strip_rows * size * side) * side;
}

}  // namespace

void size_matrix_tiles(cpu_plan& plan) {
  const std::int64_t cell = plan.cell_source_bytes();
  const std::int64_t fewest_steps =
      divide_up(short_destination_run_bytes, plan.cell_destination_bytes());
  // Only strips pay for each start of a row.
  std::int64_t steps =
      std::min(plan.step_count, (plan.streams_from_registers ? 1 : 2) * fewest_steps);
  std::int64_t rows = std::min(plan.row_count, divide_up(source_run_bytes, cell));
  if (steps * rows * cell > largest_matrix_bytes) steps = std::min(steps, fewest_steps);
  while (steps * rows * cell > largest_matrix_bytes) rows /= 2;
  while (steps * rows * cell < smallest_matrix_bytes) {
    if (rows < plan.row_count && (rows <= steps || steps == plan.step_count)) {
      rows = std::min(2 * rows, plan.row_count);
    } else if (steps < plan.step_count) {
      steps = std::min(2 * steps, plan.step_count);
    } else {
      break;
    }
  }
  const std::int64_t smaller_cell = std::min(cell, plan.cell_destination_bytes());
  plan.tile_steps = even_cut(plan.step_count, steps, cells_in_whole_lines(smaller_cell, steps));
  plan.tile_rows = even_cut(plan.row_count, rows, cells_in_whole_lines(cell, rows));
  const std::int64_t band_rows = std::min<std::int64_t>(band_bytes / cell, most_band_rows);
  const std::int64_t row_tiles = divide_up(plan.row_count, plan.tile_rows);
  if (plan.tile_steps < plan.step_count) {
    plan.band_tiles = even_cut(row_tiles, divide_up(band_rows + 1, plan.tile_rows), 1);
  }
  size_strips(plan);
}

void size_linear_tiles(cpu_plan& plan, std::int64_t sharing_rows) {
  const std::int64_t cell = wider_cell_bytes(plan);
  const std::int64_t together = std::min(sharing_rows, most_sharing_rows);
  const std::int64_t row_bytes =
      std::max(linear_tile_bytes / std::max<std::int64_t>(together, 2), shortest_linear_row_bytes);
  const std::int64_t piece = row_piece_steps(plan);
  plan.tile_steps = even_cut(plan.step_count, divide_up(row_bytes, cell * piece) * piece, piece);
  const std::int64_t groups = divide_up(linear_tile_bytes, together * plan.tile_steps * cell);
  // Once rows are cut, further ones would only break up the order of both sides.
  plan.tile_rows =
      std::min(plan.row_count, together * (plan.tile_steps == plan.step_count ? groups : 1));
  size_strips(plan);
}

std::int64_t cast_plane_pitch(const cpu_plan& plan) {
  // The table that sets the piece is not made yet, and its period is at most a window of steps.
  const std::int64_t steps = std::max(row_piece_steps(plan), fewest_periods * window_bytes);
  const std::int64_t bytes = 2 * steps * plan.operation.destination.size();
  return (divide_up(bytes + window_bytes, line_bytes) | 1) * line_bytes;
}

}  // namespace restride::detail::cpu
