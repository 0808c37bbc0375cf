#include "backend/cpu/tile_walk.hpp"

#include <algorithm>

namespace restride::detail::cpu {
namespace {

// Shorter rows that start inside a line spend too much on their two ends.
constexpr std::int64_t shortest_skewed_row = 2048;

}  // namespace

tile_walk::tile_walk(const copy_job& job)
    : plan_{job.plan},
      step_tiles_{divide_up(plan_.step_count, plan_.tile_steps)},
      row_tiles_{divide_up(plan_.row_count, plan_.tile_rows)} {
  if (!plan_.rows_share_alignment) return;
  const std::int64_t size = plan_.cell_destination_bytes();
  const std::int64_t head = bytes_to_line(job.destination);
  cuts_at_lines_ =
      head == 0 || (head % size == 0 && plan_.step_count * size >= shortest_skewed_row);
  if (cuts_at_lines_) cut_shift_ = head / size;
}

/// The first step of the tile that has `tiles` before it along the steps.
std::int64_t tile_walk::cut_after(std::int64_t tiles) const {
  return tiles == 0 ? 0 : std::min(tiles * plan_.tile_steps + cut_shift_, plan_.step_count);
}

void tile_walk::locate(tile& at, std::int64_t number) const {
  const std::int64_t in_matrix = number % (step_tiles_ * row_tiles_);
  const std::int64_t band_start = in_matrix / (step_tiles_ * plan_.band_tiles) * plan_.band_tiles;
  const std::int64_t band_tiles = std::min(plan_.band_tiles, row_tiles_ - band_start);
  const std::int64_t in_band = in_matrix - band_start * step_tiles_;
  const std::int64_t first_step = cut_after(in_band / band_tiles);
  const std::int64_t first_row = (band_start + in_band % band_tiles) * plan_.tile_rows;

  at.origin = place_of(plan_.outer, number / (step_tiles_ * row_tiles_));
  at.step_count = cut_after(in_band / band_tiles + 1) - first_step;
  at.row_count = std::min(plan_.tile_rows, plan_.row_count - first_row);
  at.row_in_band = in_band % band_tiles * plan_.tile_rows;
  if (plan_.even_steps) {
    at.origin = at.origin + along(plan_.steps[0], first_step);
  } else {
    at.origin.destination += first_step * plan_.cell_destination_bytes();
    if (first_step != at.first_step) {
      list_places(plan_.steps, first_step, {at.steps, at.steps + at.step_count});
    }
  }
  if (first_row != at.first_row) {
    list_places(plan_.rows, first_row, {at.rows, at.rows + at.row_count});
  }
  at.first_step = first_step;
  at.first_row = first_row;
}

}  // namespace restride::detail::cpu
