#pragma once

#include <cstdint>

#include "backend/cpu/frames/axis_weights.hpp"
#include "backend/cpu/frames/level_writer.hpp"

namespace restride::detail::cpu {

struct image_weights {
  image_weights(const resize_problem& /*problem*/, const kernels::frame_job& job)
      : rows{job.rows}, columns{job.columns} {}

  axis_weights rows;
  axis_weights columns;

  [[nodiscard]] auto owners() const { return std::tie(rows, columns); }
};

/// What a tile keeps between the two passes, for each of its columns.
[[nodiscard]] std::int64_t kept_bytes_per_column(const resize_problem& problem,
                                                 const kernels::axis_rule& rows);

/// The tile has no margins.
void resize_tile(const resize_problem& problem, const resize_job& job, const image_weights& weights,
                 const frame_tile& tile, const bindings& run, const level_writer& writer);

}  // namespace restride::detail::cpu
