#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "plan/copy/gpu/tableless_copy.hpp"

namespace restride::detail::gpu {

/// A copy seen as many matrices. Rows follow each other in the destination, and columns lie at
/// even, short steps in the source.
struct matrix_form {
  struct group {
    std::array<copy_axis, kernels::GROUP_AXES> axes;
    std::array<std::uint8_t, kernels::GROUP_AXES> places;  ///< Among the copy's axes.
    std::size_t rank = 0;
    std::int64_t count = 1;

    [[nodiscard]] std::span<const copy_axis> used() const { return {axes.data(), rank}; }
    [[nodiscard]] bool add(const copy_axis& axis, std::size_t place);
    /// Sets its axes' part of a box that holds `covered` of its indices.
    void cover(double covered, box_extents& box) const;
  };

  /// With the destination's first `row_axes` as rows. If it `wraps`, the columns must carry on from
  /// them there.
  static std::optional<matrix_form> of(const tableless_copy& copy, int row_axes, bool wraps);

  [[nodiscard]] std::int64_t column_step() const { return columns.axes[0].source_stride; }
  [[nodiscard]] std::int64_t row_step() const { return rows.axes[0].source_stride; }

  group rows;
  group columns;
  group matrices;
  copy_axis reversal;  ///< Its strides lead to the first column, if columns had to be reversed.
  bool rows_carry = false;  ///< Whether alignments or channels jump where their first axis ends.
  std::int64_t source_alignment = 0;  ///< Of each row's start.
  /// Of each column's start, or each matrix's if it wraps.
  std::int64_t destination_alignment = 0;
};

}  // namespace restride::detail::gpu
