#include "backend/cpu/frames/level_writer.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace restride::detail::cpu {
namespace {

using namespace kernels;

/// Looks up each level's element. A step of 0 repeats one level.
template <i64 Size>
void write_levels(const u8* levels, i64 step, i64 count, const std::byte* table, std::byte* to,
                  i64 stride) {
  const auto write = [&](auto level_step, auto element_stride) {
#pragma GCC unroll 8
    for (i64 i = 0; i < count; ++i)
      std::memcpy(to + i * element_stride, table + levels[i * level_step] * Size, Size);
  };
  if (stride != Size || step > 1) return write(step, stride);
  if (step != 0)
    return write(std::integral_constant<i64, 1>{}, std::integral_constant<i64, Size>{});
  std::array<std::byte, Size> element;
  std::memcpy(element.data(), table + *levels * Size, Size);
  for (i64 i = 0; i < count; ++i) std::memcpy(to + i * Size, element.data(), Size);
}

index_range without_margins(index_range range, const axis_rule& rule) {
  return {std::clamp<i64>(rule.before, range.begin, range.end),
          std::clamp<i64>(rule.before + rule.count, range.begin, range.end)};
}

bool are_own_levels(std::span<const std::byte> tables) {
  u8 differences = 0;
  u8 level = 0;
  for (const std::byte element : tables) differences |= static_cast<u8>(element) ^ level++;
  return differences == 0;
}

}  // namespace

level_writer::level_writer(const resize_problem& problem, const bindings& run, i64 image)
    : problem_{problem},
      tables_{run.host_bytes.data()},
      image_{run.operands[0].pointer() + image * problem.image_stride},
      is_packed_{problem.column_stride == problem.channels * problem.element_size &&
                 (problem.channels == 1 || problem.channel_stride == problem.element_size)},
      keeps_levels_{problem.element_size == 1 && are_own_levels(run.host_bytes)},
      look_up_{std::array{write_levels<1>, write_levels<2>, write_levels<4>, write_levels<8>,
                          write_levels<16>}
                   .at(std::countr_zero<u64>(problem.element_size))} {}

u8* level_writer::plain_pixels(i64 row, i64 column) const {
  return keeps_levels_ && is_packed_ ? reinterpret_cast<u8*>(place_of(row, column)) : nullptr;
}

void level_writer::write(i64 row, index_range columns, level_row levels) const {
  const i64 channels = problem_.channels;
  if (u8* const pixels = plain_pixels(row, columns.begin); pixels != nullptr) {
    if (levels.column_step == channels) {
      std::memcpy(pixels, levels.first, columns.size() * channels);
      return;
    }
    if (levels.column_step == 1 && vectors_ != nullptr)
      return vectors_->weave(levels.first, levels.channel_step, channels, columns.size(), pixels);
  }
  for (i64 c = 0; c < channels; ++c) {
    const u8* const own = levels.first + c * levels.channel_step;
    std::byte* const to = place_of(row, columns.begin) + c * problem_.channel_stride;
    if (keeps_levels_ && levels.column_step == 1 && problem_.column_stride == 1) {
      std::memcpy(to, own, columns.size());
    } else {
      look_up_(own, levels.column_step, columns.size(),
               tables_ + c * LEVELS * problem_.element_size, to, problem_.column_stride);
    }
  }
}

void level_writer::fill(index_range rows, index_range columns) const {
  for (i64 row = rows.begin; row < rows.end && columns.size() > 0; ++row) {
    if (is_packed_ && row != rows.begin) {
      std::memcpy(place_of(row, columns.begin), place_of(rows.begin, columns.begin),
                  columns.size() * problem_.column_stride);
    } else {
      write(row, columns, {problem_.fill.data(), 0, 1});
    }
  }
}

frame_tile level_writer::fill_margins(const frame_tile& tile, const frame_job& job) const {
  const frame_tile inner{tile.image, without_margins(tile.rows, job.rows),
                         without_margins(tile.columns, job.columns)};
  fill({tile.rows.begin, inner.rows.begin}, tile.columns);
  fill(inner.rows, {tile.columns.begin, inner.columns.begin});
  fill(inner.rows, {inner.columns.end, tile.columns.end});
  fill({inner.rows.end, tile.rows.end}, tile.columns);
  return inner;
}

}  // namespace restride::detail::cpu
