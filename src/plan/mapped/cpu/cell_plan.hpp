#pragma once

#include <cstdint>
#include <vector>

#include "plan/mapped/cpu/band_plan.hpp"
#include "plan/mapped/cpu/recipe.hpp"

namespace restride::detail::cpu {

/// A gather of scattered units by transposing planes, each of which holds one unit of every cell.
struct weave_plan {
  std::int64_t unit = 0;  ///< Bytes; 0 if the cells are not woven.
  /// Of the planes that the footprint of the only source is first split into. With 0, the sources
  /// are planes already.
  std::int64_t plane_count = 0;
};

/// Bytes of one source that each cell reads most lines of.
struct prefetched_range : byte_range {
  std::int64_t source;
  bool joins_next_cell;  ///< Whether a stretch of cells makes one range.
};

/// How each cell of a `band_plan` is made. In a band, the cells and their elements are packed.
struct cell_plan {
  /// From the sources. The input after them is a band of constants, which only a move takes here.
  recipe gather;
  recipe gather_backwards;  ///< For the steps that a reflection takes in reverse.
  recipe overlay;           ///< The constants that `gather` leaves out, from their band.
  recipe write;             ///< From a band to the destination.
  weave_plan weave;         ///< It takes the place of `gather`'s patches, for enough cells.
  std::vector<byte_range> footprints;  ///< In each source.
  std::vector<prefetched_range> prefetched;
  /// Of each element, from the cell's. Empty if all have the cell's.
  std::vector<std::int64_t> channels;
  std::int64_t band_steps = 1;
  bool is_band_contiguous = false;  ///< In the destination.

  [[nodiscard]] auto owners() const {
    return std::tie(gather, gather_backwards, overlay, write, footprints, prefetched, channels);
  }
};

/// `lists` are read only if the plan `has_list_in_cell`.
cell_plan plan_cell(const band_plan& plan, host_lists lists);

}  // namespace restride::detail::cpu
