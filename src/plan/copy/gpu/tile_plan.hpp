#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "plan/copy/gpu/tile_choice.hpp"
#include "plan/copy/gpu/variant.hpp"

namespace restride::detail::gpu {

/// One call of the tile kernel.
struct tile_launch {
  kernel_variant variant;
  std::int64_t blocks = 0;
  int threads = 0;
  std::int64_t shared_bytes = 0;
  kernels::copy_args args{};
};

/// Whether the tile kernel does this conversion, and the destination has whole vectors for it.
bool suits_tile_kernel(const copy_problem& problem);

/// A copy by the tile kernel. Offsets are those of the element at index zero.
class tile_plan {
 public:
  /// Adds its own to `tables`. Gives nothing if the tiles are too many for one launch.
  static std::optional<tile_plan> of(const tiling_problem& tiling, const tabulated_tile& tile,
                                     std::vector<std::byte>& tables);

  /// The kernel that runs at the planned alignment.
  [[nodiscard]] const tile_launch& planned() const { return planned_; }
  /// Whether its tables serve these offsets too.
  [[nodiscard]] bool suits(std::int64_t source, std::int64_t destination) const;
  [[nodiscard]] tile_launch at(std::int64_t source, std::int64_t destination,
                               const coefficient& uniform) const;

  [[nodiscard]] std::string describe(const char* why) const;

  [[nodiscard]] auto owners() const { return std::tie(choice_.extents); }

 private:
  tile_plan(const tiling_problem& tiling, const tabulated_tile& tile, const tile_launch& planned);

  tile_choice choice_;
  tile_geometry geometry_;
  double conflicts_;
  double cost_;
  tile_launch planned_;
  byte_range source_footprint_;
  // Where the tables assume aligned runs, the offsets must equal these modulo 16.
  std::int64_t source_;
  std::int64_t destination_;
};

}  // namespace restride::detail::gpu
