#pragma once

#include <cstdint>

#include "backend/cpu/frames/axis_weights.hpp"
#include "plan/frames/resize_problem.hpp"

namespace restride::detail::cpu {

struct image_weights {
  explicit image_weights(const kernels::frame_job& job) : rows{job.rows}, columns{job.columns} {}

  axis_weights rows;
  axis_weights columns;

  [[nodiscard]] auto owners() const { return std::tie(rows, columns); }
};

struct index_range {
  std::int64_t begin;
  std::int64_t end;

  [[nodiscard]] std::int64_t size() const { return end - begin; }
};

/// Part of one image of the destination, margins included.
struct frame_tile {
  std::int64_t image;
  index_range rows;
  index_range columns;
};

/// What a tile keeps between the two passes, for each of its columns.
[[nodiscard]] std::int64_t kept_bytes_per_column(const resize_problem& problem,
                                                 const kernels::axis_rule& rows);

void resize_tile(const resize_problem& problem, const resize_job& job, const image_weights& weights,
                 const frame_tile& tile, const bindings& run);

}  // namespace restride::detail::cpu
