#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "backend/cpu/frames/line_kernels.hpp"
#include "core/placement.hpp"
#include "plan/frames/resize_problem.hpp"

namespace restride::detail::cpu {

/// Reads any 32 rows of one image, a few columns at a time, as a line for each column and channel.
class column_reader {
 public:
  static constexpr int columns = transposed_bytes;
  using row_list = std::array<std::int64_t, line_lanes>;

  column_reader(const resize_job& job, int channels, std::span<const address> operands,
                std::int64_t image);

  void choose_rows(const row_list& rows);
  /// Each channel's lines, from a multiple of `columns` on. They last until the next call. Those
  /// beyond the image hold anything.
  [[nodiscard]] const line_steps* read(std::int64_t first_column);

 private:
  static constexpr int widest_step = 8;  ///< Pixels that lie further apart are gathered.

  /// The planes that lie within one step of each other, and so are transposed together.
  struct plane_group {
    int lowest;          ///< The plane whose bytes come first.
    std::int64_t width;  ///< From a pixel's first byte to past its last.
    int halves;          ///< 1 for chroma.
    lane_runs rows;
    byte_range readable;  ///< From the start of every row.
    std::array<pixel_line, columns * widest_step> lines;
  };

  void transpose(plane_group& group, std::int64_t first_column);
  void gather(plane_group& group, std::int64_t first_column);

  const line_kernels& kernels_ = best_line_kernels();
  const resize_job& job_;
  std::span<const address> operands_;
  std::int64_t image_;
  int group_count_ = 0;
  std::array<plane_group, MOST_CHANNELS> groups_;
  std::array<line_steps, MOST_CHANNELS> planes_;
  std::array<line_steps, 3> colours_;
  std::array<pixel_line, 3 * columns> converted_;
};

}  // namespace restride::detail::cpu
