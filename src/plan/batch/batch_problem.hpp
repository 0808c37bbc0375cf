#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "plan/mapped/mapped_copy.hpp"

namespace restride::detail {

/// All that a batch's plan knows of its bindings. The operands are each copy's source and
/// destination.
struct batch_placement {
  batch_placement() = default;
  batch_placement(std::span<const memory> operands, std::span<const copy_options* const> options);

  bool is_across_bus = false;  ///< Whether a side of each copy is pinned memory.
  /// For each operand, the first one in the same buffer. Where memory has addresses, that is 0.
  std::vector<std::int32_t> buffers;
  /// The distance from each source to the next, if it is even and short; otherwise 0.
  std::int64_t source_spacing = 0;
  std::int64_t destination_spacing = 0;
  bool shares_values = true;  ///< Whether all the copies have the same scales and biases.
};

/// Disjoint copies within one device; at least one.
struct batch_problem {
  std::vector<placed_copy> copies;
  batch_placement placement;

  /// Whether the copies differ in nothing but their addresses.
  [[nodiscard]] bool are_alike() const;
  /// Whether they are interlaced in one array, on either side. Copied one by one, each would pass
  /// over all of it.
  [[nodiscard]] bool are_interlaced() const {
    return placement.source_spacing != 0 || placement.destination_spacing != 0;
  }
  /// Copies that are alike, as one whose new axis selects the arrays. Nothing if they are not.
  [[nodiscard]] std::optional<mapped_copy> as_one_copy() const;
};

std::unique_ptr<gpu::launch_plan> plan_launches(const batch_problem& batch,
                                                const gpu::device_traits& traits);

}  // namespace restride::detail
