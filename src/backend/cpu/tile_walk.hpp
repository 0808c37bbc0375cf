#pragma once

#include <cstdint>

#include "backend/cpu/tile.hpp"

namespace restride::detail::cpu {

/// Numbers the tiles of a job: along the rows of a band, then the steps, the bands and the rest.
class tile_walk {
 public:
  explicit tile_walk(const copy_job& job);

  /// Makes `at` the tile of that number, keeping the lists that it already has right.
  void locate(tile& at, std::int64_t number) const;

  /// Whether every row has a line boundary at each cut between tiles.
  [[nodiscard]] bool cuts_at_lines() const { return cuts_at_lines_; }
  /// By how many steps the cuts were moved to get there. The first tile is that much longer.
  [[nodiscard]] std::int64_t cut_shift() const { return cut_shift_; }

 private:
  [[nodiscard]] std::int64_t cut_after(std::int64_t tiles) const;

  const cpu_plan& plan_;
  std::int64_t step_tiles_;
  std::int64_t row_tiles_;
  bool cuts_at_lines_ = false;
  std::int64_t cut_shift_ = 0;
};

}  // namespace restride::detail::cpu
