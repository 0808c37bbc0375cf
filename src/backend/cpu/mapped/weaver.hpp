#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backend/cpu/mapped/band.hpp"
#include "backend/cpu/mapped/recipe_kernel.hpp"
#include "backend/cpu/tile.hpp"

namespace restride::detail::cpu {

/// Gathers cells by a `weave_plan`. Each thread has its own.
class weaver {
 public:
  explicit weaver(const band_job& job);

  [[nodiscard]] bool can_weave(std::int64_t count) const {
    return transpose_ != nullptr && count * cell_.weave.unit >= window_bytes;
  }
  /// As the `recipe_kernel` would.
  void weave(const input_cells* inputs, std::int64_t count, std::byte* result, read_ahead& ahead);

 private:
  const cell_plan& cell_;
  transpose_kernel transpose_ = nullptr;
  std::int64_t plane_pitch_ = 0;
  scratch<std::byte> planes_;
  std::vector<place> cells_;
  std::vector<place> units_;  ///< The plane of each unit of a cell.
};

}  // namespace restride::detail::cpu
