#pragma once

#include <array>

#include "plan/copy/gpu/tile_geometry.hpp"
#include "plan/profile/profile.hpp"

namespace restride::detail::gpu {

/// Estimates a tile's time, relative to a memcpy of the same bytes, as a weighted sum of terms.
/// profile.hpp names the terms.
class tile_cost {
 public:
  using term_values = std::array<double, cost_term_count>;

  tile_cost(const tiling_problem& tiling, const tile_extents& extents,
            const tile_geometry& geometry);

  [[nodiscard]] term_values terms(int threads) const;
  [[nodiscard]] double estimate(int threads) const;
  /// No block size brings the estimate below this.
  [[nodiscard]] double lower_bound() const;
  /// What to add to the estimate if a gather still takes so many passes once it is padded.
  [[nodiscard]] double crowding(double conflicts) const;

 private:
  [[nodiscard]] double useful_bytes() const;

  const tiling_problem& tiling_;
  const tile_geometry& geometry_;
  weights<cost_term> weights_;
  term_values memory_terms_{};
  int walked_axes_ = 0;
};

}  // namespace restride::detail::gpu
