#include "plan/copy/gpu/matrix_form.hpp"

#include <cstdlib>

#include "plan/profile/gpu.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

constexpr i64 longest_carry = 4096;  // Multiplying by its reciprocal still divides exactly.

// Whether the kernel can find a row's alignment and its channel by multiplying its number.
bool carries_on(const copy_axis& before, const copy_axis& next) {
  return (next.source_stride - before.extent * before.source_stride) % VECTOR_BYTES == 0 &&
         next.channel_stride == before.extent * before.channel_stride;
}

copy_axis forwards_in_source(const copy_axis& axis, copy_axis& reversal) {
  if (axis.source_stride > 0) return axis;
  reversal.source_stride += (axis.extent - 1) * axis.source_stride;
  reversal.destination_stride += (axis.extent - 1) * axis.destination_stride;
  reversal.channel_stride += (axis.extent - 1) * axis.channel_stride;
  return {axis.extent, -axis.source_stride, -axis.destination_stride, -axis.channel_stride};
}

}  // namespace

bool matrix_form::group::add(const copy_axis& axis, std::size_t place) {
  if (rank == axes.size()) return false;
  places[rank] = static_cast<std::uint8_t>(place);
  axes[rank++] = axis;
  count *= axis.extent;
  return true;
}

void matrix_form::group::cover(double covered, box_extents& box) const {
  for (std::size_t i = 0; i < rank; ++i) box[places[i]] = take_along(axes[i], covered);
}

std::optional<matrix_form> matrix_form::of(const tableless_copy& copy, int row_axes, bool wraps) {
  std::optional<matrix_form> form{std::in_place};
  auto& [rows, columns, matrices, reversal, rows_carry, source_alignment, destination_alignment] =
      *form;
  for (const copy_axis& axis : std::span{copy.axes}.first(row_axes)) {
    if (rows.rank != 0 && !carries_on(rows.axes[rows.rank - 1], axis)) {
      if (wraps || rows.rank != 1 || rows.count > longest_carry) return std::nullopt;
      rows_carry = true;
    }
    if (!rows.add(axis, rows.rank)) return std::nullopt;
  }

  u32 taken = (1U << row_axes) - 1;
  for (const int index : std::span{copy.source_order}.first(copy.axes.size())) {
    const copy_axis& axis = copy.axes[index];
    const i64 stride = std::abs(axis.source_stride);
    if (stride == 0) continue;
    const bool is_next = columns.rank == 0
                             ? stride <= std::max(tuning::widest_column_step, copy.source_size)
                             : !wraps && stride == columns.count * form->column_step();
    if (index < row_axes || !is_next || columns.rank == GROUP_AXES) break;
    if (!columns.add(forwards_in_source(axis, reversal), index)) return std::nullopt;
    taken |= 1U << index;
  }
  if (columns.rank == 0 ||
      (wraps && columns.axes[0].destination_stride != rows.count * copy.destination_size)) {
    return std::nullopt;
  }

  i64 sources = (copy.source + reversal.source_stride) | tuning::page_bytes;
  i64 destinations = (copy.destination + reversal.destination_stride) | tuning::page_bytes;
  for (std::size_t index = 0; index < copy.axes.size(); ++index) {
    if ((taken >> index & 1) != 0) continue;
    if (!matrices.add(copy.axes[index], index)) return std::nullopt;
    sources |= copy.axes[index].source_stride;
    destinations |= copy.axes[index].destination_stride;
  }
  for (const copy_axis& axis : rows.used()) sources |= axis.source_stride;
  for (const copy_axis& axis : columns.used()) destinations |= wraps ? 0 : axis.destination_stride;
  source_alignment = lowest_bit(sources);
  destination_alignment = lowest_bit(destinations);
  return form;
}

}  // namespace restride::detail::gpu
