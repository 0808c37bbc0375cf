#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include <restride/layout.hpp>

#include "kernels/stats/types.hpp"
#include "plan/common/launch.hpp"

namespace restride::detail {

struct source_axis {
  std::int64_t extent = 1;
  std::int64_t stride = 0;  ///< In bytes.
};

using axis_set = std::bitset<max_rank>;

/// Statistics with the fewest axes that give the same results. No axis has an extent of 1.
///
/// The operands are the source, and then dense and aligned arrays: one for whole
/// `kernels::moments`, or else one for each field, which is null if it is not wanted. With those,
/// the host bytes are `field_formats`.
struct stats_problem {
  dtype type = dtype::uint8;
  /// By rising stride, all positive. For an empty source, one axis of extent 0.
  std::vector<source_axis> reduced{};
  /// In the order of the results, the fastest first.
  std::vector<source_axis> kept{};
  /// Bytes from the view's first element to the one whose indices here are all zero.
  std::int64_t shift = 0;
  /// The bytes that may be read, counted from the view's first element.
  byte_range footprint{};
  /// How many times each element counts: reduced axes with a stride of zero are read once.
  std::int64_t repeats = 1;

  std::int64_t ddof = 0;
  bool skip_nan = false;
  std::optional<std::uint64_t> no_data{};  ///< The bits of an element.

  [[nodiscard]] std::int64_t results() const;
  /// The elements that are read for each result.
  [[nodiscard]] std::int64_t depth() const;

  [[nodiscard]] auto owners() const { return std::tie(reduced, kept); }
};

/// A bit for each field to write. With none, the second operand takes whole moments.
[[nodiscard]] inline unsigned wanted_fields(const bindings& run) {
  unsigned wanted = 0;
  for (std::size_t i = 1; run.operands.size() > 2 && i < run.operands.size(); ++i) {
    if (run.operands[i].base != nullptr) wanted |= 1U << (i - 1);
  }
  return wanted;
}

struct field_formats {
  /// The count is int64. The others are of any real type, but on a GPU not float8 or bool.
  std::array<dtype, kernels::FIELDS> types{dtype::int64,   dtype::float64, dtype::float64,
                                           dtype::float64, dtype::float64, dtype::float64};
  bool sums = false;       ///< The sum takes the place of the mean.
  bool are_whole = false;  ///< The elements are integers, so their sum is rounded to one.
};

[[nodiscard]] inline field_formats formats_of(const bindings& run) {
  field_formats formats;
  if (wanted_fields(run) != 0) std::memcpy(&formats, run.host_bytes.data(), sizeof formats);
  return formats;
}

/// Reads aligned vectors of 16 bytes from the one operand, and does nothing with them.
struct read_problem {
  std::int64_t vectors;
};

/// The problem has results.
std::unique_ptr<gpu::launch_plan> plan_launches(const stats_problem& problem,
                                                const gpu::device_traits& traits);
std::unique_ptr<gpu::launch_plan> plan_launches(const read_problem& read,
                                                const gpu::device_traits& traits);

/// Leaves the options at their defaults. The number of results must fit 64 bits.
[[nodiscard]] stats_problem simplify_stats(const layout& source, const axis_set& reduced);

/// A kept axis, taken out so that its results can be worked on side by side.
struct channel_axis {
  source_axis axis{};                 ///< Its stride is never negative.
  std::int64_t result_step = 1;       ///< Results from one channel to the next.
  bool reversed = false;              ///< The first channel in memory is the last in the results.
  std::int64_t shift = 0;             ///< Bytes from its index 0 to the first channel in memory.
  std::vector<source_axis> others{};  ///< The other kept axes, whose indices number the groups.

  [[nodiscard]] std::int64_t result_of(std::int64_t group, std::int64_t channel) const;
};

/// The kept axis with the shortest stride other than zero. With none kept, one channel.
[[nodiscard]] channel_axis innermost_kept(const stats_problem& problem);

[[nodiscard]] std::int64_t product_of_extents(const std::vector<source_axis>& axes);

}  // namespace restride::detail
