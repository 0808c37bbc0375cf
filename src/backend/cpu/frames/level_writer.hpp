#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/cpu/frames/short_filters.hpp"
#include "plan/frames/resize_problem.hpp"

namespace restride::detail::cpu {

struct index_range {
  std::int64_t begin;
  std::int64_t end;

  [[nodiscard]] std::int64_t size() const { return end - begin; }
};

/// Part of one image of the destination.
struct frame_tile {
  std::int64_t image;
  index_range rows;
  index_range columns;
};

/// The levels of part of a row: pixels, or a plane for each channel.
struct level_row {
  const std::uint8_t* first;
  std::int64_t column_step;
  std::int64_t channel_step;
};

/// Writes the rows of one image, as the elements that their levels stand for.
class level_writer {
 public:
  level_writer(const resize_problem& problem, const bindings& run, std::int64_t image);

  void write(std::int64_t row, index_range columns, level_row levels) const;
  /// Writes the tile's margins, and gives the rest of it, which may be empty.
  [[nodiscard]] frame_tile fill_margins(const frame_tile& tile,
                                        const kernels::frame_job& job) const;
  /// Where a row's pixels go, if they are packed and their levels are their bytes. Otherwise null.
  [[nodiscard]] std::uint8_t* plain_pixels(std::int64_t row, std::int64_t column) const;

 private:
  [[nodiscard]] std::byte* place_of(std::int64_t row, std::int64_t column) const {
    return image_ + row * problem_.row_stride + column * problem_.column_stride;
  }
  void fill(index_range rows, index_range columns) const;

  const resize_problem& problem_;
  const std::byte* tables_;
  std::byte* image_;
  bool is_packed_;
  bool keeps_levels_;
  const short_filters* vectors_ = best_short_filters();
  void (*look_up_)(const std::uint8_t*, std::int64_t, std::int64_t, const std::byte*, std::byte*,
                   std::int64_t);
};

}  // namespace restride::detail::cpu
