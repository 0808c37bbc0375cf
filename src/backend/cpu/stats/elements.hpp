#pragma once

// Statistics element by element, for whatever the vector loops cannot do.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/stats/host_moments.hpp"
#include "plan/stats/stats_problem.hpp"

namespace restride::detail::cpu {

/// Elements along the innermost reduced axis.
struct run {
  std::int64_t offset;
  std::int64_t count;
  std::int64_t stride;
};

[[nodiscard]] inline std::int64_t offset_at(const source_axis* axes, std::size_t rank,
                                            std::int64_t index) {
  std::int64_t offset = 0;
  for (std::size_t i = 0; i + 1 < rank; ++i) {
    offset += index % axes[i].extent * axes[i].stride;
    index /= axes[i].extent;
  }
  return rank == 0 ? 0 : offset + index * axes[rank - 1].stride;
}

/// Replaces `runs` with those that hold the reduced indices from `begin` to `end`.
void list_runs(const stats_problem& problem, std::int64_t begin, std::int64_t end,
               std::vector<run>& runs);

/// Reads `count` elements at any alignment.
void decode(dtype type, const std::byte* first, std::int64_t stride, std::int64_t count,
            double* values);

/// Copies `count` elements of `size` bytes.
void move_elements(std::int64_t size, const std::byte* from, std::int64_t from_stride,
                   std::byte* to, std::int64_t to_stride, std::int64_t count);

/// Right for any values, with those that the problem skips left out.
[[nodiscard]] kernels::moments careful_moments(const stats_problem& problem, const std::byte* base,
                                               const std::vector<run>& runs);

}  // namespace restride::detail::cpu
