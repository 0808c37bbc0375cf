#pragma once

// Quantising, or its inverse, in its simplest form. The operands are the source, the destination,
// the scales, the zeros and the tensor's scale. The host bytes are `block_numbers`.

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <restride/quantize.hpp>

#include "kernels/quantize/quantize_types.hpp"
#include "plan/common/launch.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail {

struct block_axis {
  std::int64_t extent = 1;
  std::int64_t block = 1;  ///< At most the extent.
  std::int64_t source_stride = 0;
  std::int64_t destination_stride = 0;
  std::int64_t scale_stride = 0;  ///< From one block to the next.
  std::int64_t zero_stride = 0;
  /// The narrow side's stride leads from one pair of elements to the next.
  bool is_packed = false;

  [[nodiscard]] std::int64_t blocks() const { return divide_up(extent, block); }
};

/// For those that are no arrays.
struct block_numbers {
  float zero;
  float tensor_scale;
};

struct quantize_problem {
  dtype source;
  dtype destination;
  dtype scales;
  std::optional<scale_rule> rule;  ///< Unless the scales are given.
  byte_range readable;             ///< From the source's first element.
  /// At least two. The first, the columns, is the source's innermost. The second, the rows, is the
  /// destination's if it `transposes`.
  std::vector<block_axis> axes{};
  bool transposes = false;
  /// The narrow side is then uint8, and its innermost axis is packed.
  std::optional<four_bits> stored{};
  std::optional<dtype> zeros{};  ///< If they are an array, as for the next.
  std::optional<dtype> tensor_scale{};
  bool has_tensor_scale = false;

  [[nodiscard]] bool widens() const { return source.size() == 1; }
  /// What indices of an axis are shifted right by, before its stride on that side applies.
  [[nodiscard]] int source_shift(const block_axis& axis) const {
    return axis.is_packed && widens() ? 1 : 0;
  }
  [[nodiscard]] int destination_shift(const block_axis& axis) const {
    return axis.is_packed && !widens() ? 1 : 0;
  }
  [[nodiscard]] kernels::scale_args rules() const;
  [[nodiscard]] std::int64_t element_count() const;
  /// The destination's largest finite value. For float64, it is float32's.
  [[nodiscard]] float highest() const;
  /// With a scale no larger than this, no finite product passes that value.
  [[nodiscard]] float largest_harmless_scale() const;
};

/// The layouts have been checked, and have elements.
quantize_problem simplify_blocks(const layout& source, const layout& destination,
                                 const layout& scales, const dims& block,
                                 std::optional<scale_rule> rule, const block_format& format,
                                 bool widens);

std::unique_ptr<gpu::launch_plan> plan_launches(const quantize_problem& problem,
                                                const gpu::device_traits& traits);

}  // namespace restride::detail
