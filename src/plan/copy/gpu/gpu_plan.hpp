#pragma once

// A GPU copy is one of three things. Bytes that are consecutive on both sides go to the driver's
// memcpy. Arrays large enough to be limited by memory go to the tile kernel: the planner lists
// candidate tiles, estimates the cost of each, and writes the tables for the cheapest. The rest go
// to the plain kernel, which every plan also keeps for addresses that its tables do not suit.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "plan/common/launch.hpp"
#include "plan/copy/gpu/bank_padding.hpp"
#include "plan/copy/gpu/tile_choice.hpp"
#include "plan/copy/gpu/variant.hpp"

namespace restride::detail::gpu {

/// One call of the plain kernel or the tile kernel.
struct kernel_launch {
  kernel_variant variant;
  std::int64_t blocks = 0;
  int threads = 0;
  std::int64_t shared_bytes = 0;
  kernels::copy_args args{};
};

class gpu_plan final : public launch_plan {
 public:
  /// Offsets here and below are those of each view's first element, from a base that is aligned to
  /// 128 bytes.
  gpu_plan(copy_problem problem, const device_traits& traits, std::int64_t source_offset,
           std::int64_t destination_offset);
  /// With a given tile, or else the plain kernel: for tuning and for tests.
  gpu_plan(copy_problem problem, const device_traits& traits, std::int64_t source_offset,
           std::int64_t destination_offset, const std::optional<tile_choice>& choice);

  [[nodiscard]] const copy_problem& problem() const { return problem_; }
  /// If this is not zero, the plan is a memcpy of so many bytes, after the problem's shifts.
  [[nodiscard]] std::int64_t memcpy_bytes() const { return memcpy_bytes_; }
  /// The kernel that runs at the planned alignment.
  [[nodiscard]] const kernel_launch& planned_kernel() const {
    return tiled_ ? tiled_->kernel : plain_.kernel;
  }
  /// The kernel for these offsets and values. The plain one may need more launches than this.
  [[nodiscard]] kernel_launch kernel_at(std::int64_t source_offset, std::int64_t destination_offset,
                                        const copy_options& options) const;

  void bind(const bindings& run, launch_list& launches) const override;
  [[nodiscard]] std::vector<std::byte> tabulate(const bindings& run) const override;
  [[nodiscard]] std::string describe() const override;

 private:
  struct tiled {
    tile_choice choice;
    tile_geometry geometry;
    bank_padding padding;
    double cost = 0;
    kernel_launch kernel;
    // Where the tables assume aligned runs, the offsets must equal these modulo 16.
    std::int64_t source_offset = 0;
    std::int64_t destination_offset = 0;

    [[nodiscard]] bool suits(std::int64_t source, std::int64_t destination) const;
  };

  struct plain {
    kernel_launch kernel;
    // What one launch cannot number, the host loops over. The first of these axes may be the rest
    // of the kernel's last, and then its last launch is shorter.
    std::vector<copy_axis> outer_axes;
    std::uint32_t last_elements = 0;
  };

  void plan_plain(const device_traits& traits, std::int64_t source, std::int64_t destination);
  void plan_tiles(const tiling_problem& tiling, const device_traits& traits,
                  const std::optional<tabulated_tile>& tile);
  void bind_plain(kernel_launch kernel, std::size_t outer_axes, launch_list& launches) const;

  copy_problem problem_;
  byte_range source_footprint_;
  std::int64_t memcpy_bytes_ = 0;
  plain plain_;
  std::optional<tiled> tiled_;
  const char* why_plain_ = "timing chose it";
  const char* why_this_tile_ = "chosen by timing";
};

}  // namespace restride::detail::gpu

namespace restride::detail {

inline std::unique_ptr<gpu::launch_plan> plan_launches(const placed_copy& copy,
                                                       const gpu::device_traits& traits) {
  return std::make_unique<gpu::gpu_plan>(copy.problem, traits, copy.source_alignment,
                                         copy.destination_alignment);
}

}  // namespace restride::detail
