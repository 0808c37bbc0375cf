#include "backend/cpu/frames/column_reader.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "backend/cpu/kernels.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::cpu {

using namespace kernels;

column_reader::column_reader(const resize_job& job, int channels, std::span<const address> operands,
                             i64 image)
    : job_{job}, operands_{operands}, image_{image} {
  const frame_plane* const planes = job.frame.planes;
  for (int first = 0, end = 0; first < channels; first = end) {
    const i64 step = planes[first].column_stride;
    const bool is_gathered = std::abs(step) > widest_step;
    const auto distance = [&](int plane) { return planes[plane].origin - planes[first].origin; };
    for (end = first + 1; end < channels && job.operands[end] == job.operands[first] &&
                          !is_gathered && std::abs(distance(end)) < std::abs(step);)
      ++end;
    plane_group& group = groups_[group_count_++];
    group.lowest = distance(end - 1) < 0 ? end - 1 : first;
    group.width = std::abs(distance(end - 1)) + 1;
    group.halves = first != 0 && job.frame.is_yuv != 0 ? 1 : 0;
    const i64 line_step = is_gathered ? 1 : step;
    const i64 first_line = line_step < 0 ? -line_step * ((columns >> group.halves) - 1) : 0;
    for (int plane = first; plane < end; ++plane)
      planes_[plane] = {&group.lines[first_line + distance(plane) - distance(group.lowest)],
                        line_step};
  }
  for (i64 c = 0; c < 3; ++c) colours_[c] = {&converted_[c * columns], 1};
}

void column_reader::choose_rows(const row_list& rows) {
  for (plane_group& group : std::span{groups_}.first(group_count_)) {
    const frame_plane& plane = job_.frame.planes[group.lowest];
    const auto* const origin =
        reinterpret_cast<const u8*>(operands_[job_.operands[group.lowest]].pointer()) +
        plane.origin;
    group.readable = {std::numeric_limits<i64>::min(), std::numeric_limits<i64>::max()};
    for (int lane = 0; lane < line_lanes; ++lane) {
      const i64 offset =
          image_ * plane.image_stride + (rows[lane] >> group.halves) * plane.row_stride;
      group.rows[lane] = origin + offset;
      group.readable = {std::max(group.readable.begin, plane.begin - offset),
                        std::min(group.readable.end, plane.end - offset)};
    }
  }
}

const line_steps* column_reader::read(i64 first_column) {
  for (plane_group& group : std::span{groups_}.first(group_count_))
    transpose(group, first_column >> group.halves);
  if (job_.frame.is_yuv == 0) return planes_.data();
  kernels_.convert(job_.frame.colour, planes_.data(), converted_.data());
  return colours_.data();
}

void column_reader::transpose(plane_group& group, i64 first_column) {
  const i64 step = job_.frame.planes[group.lowest].column_stride;
  const i64 reach = step * ((columns >> group.halves) - 1);
  const i64 begin = first_column * step + std::min<i64>(reach, 0);
  const i64 count = divide_up(std::abs(reach) + group.width, transposed_bytes);
  if (std::abs(step) > widest_step || begin < group.readable.begin ||
      begin + count * transposed_bytes > group.readable.end)
    return gather(group, first_column);
  // The processor does not follow so many rows by itself. This gained a tenth on a Zen 3.
  if ((begin & (line_bytes - 1)) < count * transposed_bytes) {
    const i64 ahead = std::clamp(begin + (step < 0 ? -2 : 2) * line_bytes, group.readable.begin,
                                 group.readable.end);
#pragma GCC unroll 8
    for (const u8* row : group.rows) __builtin_prefetch(row + ahead);
  }
  kernels_.transpose(group.rows, begin, static_cast<int>(count), group.lines.data());
}

void column_reader::gather(plane_group& group, i64 first_column) {
  const i64 step = job_.frame.planes[group.lowest].column_stride;
  const i64 extent = divide_up(job_.frame.columns.extent, 1 << group.halves);
  const i64 count = std::min<i64>(columns >> group.halves, extent - first_column);
  const line_steps places = planes_[group.lowest];
  for (i64 column = 0; column < count; ++column) {
    pixel_line* const lines = &group.lines[&places[column] - group.lines.data()];
    for (i64 byte = 0; byte < group.width; ++byte) {
      for (int lane = 0; lane < line_lanes; ++lane)
        lines[byte].lanes[lane] = group.rows[lane][(first_column + column) * step + byte];
    }
  }
}

}  // namespace restride::detail::cpu
