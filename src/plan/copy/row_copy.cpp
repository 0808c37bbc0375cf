#include "plan/copy/row_copy.hpp"

#include <limits>
#include <span>

#include "plan/copy/boxes.hpp"

namespace restride::detail {
namespace {

constexpr std::int64_t max_pitch = std::numeric_limits<std::int32_t>::max();

std::optional<row_copy::spacing> spacing_of(std::int64_t row_bytes,
                                            std::span<const copy_axis> outer,
                                            stride_member stride) {
  if (outer.empty()) return row_copy::spacing{row_bytes, 1};
  const std::int64_t pitch = outer[0].*stride;
  if (pitch < row_bytes || pitch > max_pitch) return std::nullopt;
  if (outer.size() == 1) return row_copy::spacing{pitch, outer[0].extent};
  const std::int64_t slice_rows = outer[1].*stride / pitch;
  if (outer[1].*stride % pitch != 0 || slice_rows < outer[0].extent || slice_rows > max_pitch) {
    return std::nullopt;
  }
  return row_copy::spacing{pitch, slice_rows};
}

}  // namespace

std::optional<row_copy> as_row_copy(const copy_problem& problem) {
  if (!problem.operation.is_move()) return std::nullopt;
  std::int64_t row_bytes = problem.operation.source.size();
  std::span outer{problem.axes};
  if (!outer.empty() && outer[0].source_stride == row_bytes &&
      outer[0].destination_stride == row_bytes) {
    row_bytes *= outer[0].extent;
    outer = outer.subspan(1);
  }
  if (outer.size() > 2) return std::nullopt;
  const auto source = spacing_of(row_bytes, outer, &copy_axis::source_stride);
  const auto destination = spacing_of(row_bytes, outer, &copy_axis::destination_stride);
  if (!source || !destination) return std::nullopt;
  return row_copy{row_bytes, outer.empty() ? 1 : outer[0].extent,
                  outer.size() < 2 ? 1 : outer[1].extent, *source, *destination};
}

}  // namespace restride::detail
