#pragma once

// Chooses how a GPU makes a copy. Bytes that are consecutive on both sides go to the driver's
// memcpy. Anything else goes to the kernel of least estimated time: the direct one or the
// transposing one, whose shapes are arguments, or the tile kernel, whose tables take longer to make
// and to start from.
// At addresses that its choice does not suit, a plan chooses again in each run.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "plan/common/launch.hpp"
#include "plan/copy/gpu/tableless_plan.hpp"
#include "plan/copy/gpu/tile_plan.hpp"

namespace restride::detail::gpu {

using copy_design = std::variant<tableless_design, tile_choice>;

class gpu_plan final : public launch_plan {
 public:
  /// Offsets are those of each view's first element, from a base that is aligned to 128 bytes.
  gpu_plan(copy_problem problem, const device_traits& traits, std::int64_t source_offset,
           std::int64_t destination_offset);

  /// With a given design: for timing and for tests. A tile is one of `suit_unit_to_source`'s
  /// problem.
  gpu_plan(copy_problem problem, const device_traits& traits, std::int64_t source_offset,
           std::int64_t destination_offset, const copy_design& design);

  /// Null unless the tile kernel was chosen.
  [[nodiscard]] const tile_plan* tiles() const { return std::get_if<tile_plan>(&way_); }

  void bind(const bindings& run, launch_list& launches) const override;
  [[nodiscard]] std::vector<std::byte> tabulate(const bindings& run) const override;
  [[nodiscard]] std::string describe() const override;
  [[nodiscard]] std::size_t held_bytes() const override { return bytes_of(*this, problem_, way_); }

 private:
  struct in_boxes {};
  struct by_memcpy {
    std::int64_t bytes;
  };

  void start();
  void take_tiles_if_faster(std::int64_t source, std::int64_t destination, const launch_cost& cost);
  void take(const tiling_problem& tiling, const tabulated_tile& tile);

  copy_problem problem_;
  device_traits traits_;
  std::variant<in_boxes, by_memcpy, tableless_plan, tile_plan> way_;
  bool is_estimated_ = true;
};

}  // namespace restride::detail::gpu
