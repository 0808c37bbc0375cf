#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "plan/common/copy_problem.hpp"
#include "plan/common/launch.hpp"

namespace restride::detail {

enum class list_place : std::uint8_t {
  host,      ///< Checked indices, as int64 in `bindings::host_bytes`.
  device,    ///< Unchecked ones, in the third operand.
  operands,  ///< The operands are pairs, and an index is how far one's array is from the first's.
};

/// A gather or a scatter: one slice, copied once for each entry of a list.
struct indexed_copy {
  /// At index 0 on both sides. If `has_listed_channels`, its channels go by the destination's
  /// index.
  placed_copy slice;
  bool scatters = false;
  bool has_listed_channels = false;
  std::int64_t count = 0;          ///< Of entries; not 0.
  std::int64_t extent = 0;         ///< Of the side that is indexed.
  std::int64_t source_stride = 0;  ///< From one slice to the next; any sign.
  std::int64_t destination_stride = 0;
  /// The list is walked inside the slice's axes whose destination stride is greater than this.
  std::int64_t walk_stride = 0;

  list_place list = list_place::host;
  dtype index_type = dtype::int64;
  std::int64_t index_stride = sizeof(std::int64_t);
  std::int64_t index_alignment = 0;

  /// Unless the list is on the device.
  [[nodiscard]] std::int64_t index_at(const bindings& run, std::int64_t entry) const {
    if (list == list_place::host)
      return reinterpret_cast<const std::int64_t*>(run.host_bytes.data())[entry];
    const int side = scatters ? 1 : 0;
    return (run.operands[2 * entry + side] - run.operands[side]) /
           (scatters ? destination_stride : source_stride);
  }
};

std::unique_ptr<gpu::launch_plan> plan_launches(const indexed_copy& copy,
                                                const gpu::device_traits& traits);

}  // namespace restride::detail
