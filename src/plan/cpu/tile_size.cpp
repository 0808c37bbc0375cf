#include "plan/cpu/tile_size.hpp"

#include <algorithm>

namespace restride::detail::cpu {
namespace {

// Measured with `restride bench --device cpu` on an EPYC (Zen 3), whose level 2 holds 512 KiB.
// Halving or doubling any one of them changes little.
constexpr std::int64_t source_run_bytes = 2048;
constexpr std::int64_t destination_run_bytes = 256;
constexpr std::int64_t smallest_matrix_bytes = std::int64_t{64} << 10;
constexpr std::int64_t largest_matrix_bytes = std::int64_t{256} << 10;
constexpr std::int64_t linear_tile_bytes = std::int64_t{16} << 10;
constexpr std::int64_t shortest_linear_row_bytes = 1024;
constexpr std::int64_t strip_bytes = 2048;

constexpr std::int64_t most_sharing_rows = 64;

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

void size_strips(cpu_plan& plan, std::int64_t unit) {
  const std::int64_t row_bytes = plan.tile_steps * wider_cell_bytes(plan);
  plan.strip_rows = std::min(plan.tile_rows, divide_up(strip_bytes, row_bytes * unit) * unit);
}

}  // namespace

void size_matrix_tiles(cpu_plan& plan) {
  const std::int64_t cell = plan.cell_source_bytes();
  std::int64_t steps =
      std::min(plan.step_count, divide_up(destination_run_bytes, plan.cell_destination_bytes()));
  std::int64_t rows = std::min(plan.row_count, divide_up(source_run_bytes, cell));
  while (steps * rows * cell > largest_matrix_bytes) {
    (rows * cell > steps * plan.cell_destination_bytes() ? rows : steps) /= 2;
  }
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
  size_strips(plan, plan.gather == gather_kind::transpose ? line_bytes / cell : 1);
}

void size_linear_tiles(cpu_plan& plan, std::int64_t sharing_rows) {
  const std::int64_t cell = wider_cell_bytes(plan);
  const std::int64_t together = std::min(sharing_rows, most_sharing_rows);
  const std::int64_t row_bytes =
      std::max(linear_tile_bytes / std::max<std::int64_t>(together, 2), shortest_linear_row_bytes);
  // Each vector of a shuffle is set up once a row, so a row must hold several periods.
  const std::int64_t steps = std::max(divide_up(row_bytes, cell), 16 * plan.shuffle.steps);
  const std::int64_t smaller_cell =
      std::min(plan.cell_source_bytes(), plan.cell_destination_bytes());
  plan.tile_steps = even_cut(plan.step_count, steps, cells_in_whole_lines(smaller_cell, steps));
  const std::int64_t groups = divide_up(linear_tile_bytes, together * plan.tile_steps * cell);
  // Once rows are cut, further ones would only break up the order of both sides.
  plan.tile_rows =
      std::min(plan.row_count, together * (plan.tile_steps == plan.step_count ? groups : 1));
  size_strips(plan, 1);
}

}  // namespace restride::detail::cpu
