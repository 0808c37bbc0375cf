#include "backend/cpu/mapped/weaver.hpp"

#include <bit>

namespace restride::detail::cpu {

using i64 = std::int64_t;

weaver::weaver(const band_job& job)
    : cell_{job.cell},
      // An odd number of lines spreads the planes over the cache's sets.
      plane_pitch_{(divide_up(cell_.band_steps * cell_.weave.unit, line_bytes) | 1) * line_bytes},
      planes_{cell_.weave.plane_count * plane_pitch_} {
  const i64 unit = cell_.weave.unit;
  if (unit == 0) return;
  transpose_ = best_move_kernels().transpose[std::countr_zero(static_cast<std::uint64_t>(unit))];
  units_.resize(job.plan.cell_source_bytes() / unit);
  if (cell_.weave.plane_count == 0) return;
  cells_.resize(cell_.band_steps);
  auto next = units_.begin();
  for (const segment& part : cell_.gather.segments) {
    for (i64 at = 0; at < part.bytes; at += unit)
      (next++)->source = (part.from + at - cell_.footprints[0].begin) / unit * plane_pitch_;
  }
}

void weaver::weave(const input_cells* inputs, i64 count, std::byte* result, read_ahead& ahead) {
  const i64 unit = cell_.weave.unit;
  const std::byte* origin = inputs[0].first;
  if (cell_.weave.plane_count == 0) {
    auto next = units_.begin();
    for (const segment& part : cell_.gather.segments) {
      for (i64 at = 0; at < part.bytes; at += unit)
        (next++)->source = inputs[part.input].first - origin + part.from + at;
    }
  } else {
    for (i64 i = 0; i < count; ++i) cells_[i].source = inputs[0][i] - origin;
    transpose_({origin + cell_.footprints[0].begin, cells_.data(), count, cell_.weave.plane_count,
                planes_.data(), plane_pitch_},
               ahead);
    origin = planes_.data();
  }
  transpose_({origin, units_.data(), std::ssize(units_), count, result, std::ssize(units_) * unit},
             ahead);
}

}  // namespace restride::detail::cpu
