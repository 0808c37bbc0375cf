#include "backend/cpu/tile_walk.hpp"

#include <algorithm>
#include <span>

namespace restride::detail::cpu {
namespace {

// Shorter rows that start inside a line spend too much on their two ends.
constexpr std::int64_t shortest_skewed_row = 2048;

/// Makes `places` those of `count` elements from `first` on, less the offset that it returns. The
/// axes that the range does not cross are left to that offset, so most tiles find their list made.
place relist(std::span<const copy_axis> axes, std::int64_t first, std::int64_t count, place* places,
             listing& listed) {
  listing wanted{0, 0, count};
  for (std::int64_t period = 1; wanted.axes < std::ssize(axes); ++wanted.axes) {
    const std::int64_t cycle = period * axes[wanted.axes].extent;
    const std::int64_t in_cycle = first < cycle ? first : first % cycle;
    if (in_cycle + count <= cycle) break;
    wanted.first = in_cycle;
    period = cycle;
  }
  if (wanted.axes != listed.axes || wanted.first != listed.first || count > listed.count) {
    list_places(axes, wanted.first, {places, places + count});
    listed = wanted;
  }
  return place_of(axes, first - wanted.first);
}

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
  } else if (at.step_count != 0) {
    const listing before = at.listed_steps;
    place shift = relist(plan_.steps, first_step, at.step_count, at.steps, at.listed_steps);
    shift.destination = first_step * plan_.cell_destination_bytes();
    at.origin = at.origin + shift;
    if (at.listed_steps != before) {
      at.furthest_step =
          std::ranges::max(std::span{at.steps, at.steps + at.step_count}, {}, &place::source)
              .source;
    }
  }
  at.origin = at.origin + relist(plan_.rows, first_row, at.row_count, at.rows, at.listed_rows);
  at.first_step = first_step;
  at.first_row = first_row;
}

}  // namespace restride::detail::cpu
