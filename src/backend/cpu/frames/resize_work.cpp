// Cuts images into tiles, which the threads share.

#include <algorithm>
#include <optional>
#include <type_traits>

#include <fmt/core.h>

#include "backend/cpu/frames/row_resizer.hpp"
#include "backend/cpu/frames/tile_resizer.hpp"
#include "backend/cpu/operations.hpp"
#include "backend/cpu/threads.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::cpu {
namespace {

using i64 = std::int64_t;

constexpr i64 most_kept_bytes = 192 << 10;  // Between the passes: well within a core's own cache.
// Neighbouring bands filter some rows twice, so images are cut only while threads would idle.
constexpr i64 tiles_per_thread = 4;
constexpr i64 least_task_bytes = 256 << 10;
constexpr i64 least_band_rows = 16;
constexpr i64 least_band_source_rows = 4 * i64{line_lanes};

bool have_same_tables(const kernels::frame_job& a, const kernels::frame_job& b) {
  return same_rule(a.rows, b.rows) && same_rule(a.columns, b.columns) && a.is_yuv == b.is_yuv &&
         a.planes[0].column_stride == b.planes[0].column_stride &&
         a.planes[1].origin == b.planes[1].origin;
}

/// `Tables` are those of the row resizer, or of the one that transposes.
template <class Tables>
class cpu_resize final : public cpu_work {
  static constexpr bool transposes = std::is_same_v<Tables, image_weights>;

 public:
  explicit cpu_resize(const resize_problem& problem) : problem_{problem} {
    const kernels::frame_job& first = problem.jobs[0].frame;
    bool are_alike = true;
    i64 column_bytes = 0;
    for (const resize_job& job : problem.jobs) {
      const kernels::axis_rule& rows = job.frame.rows;
      are_alike = are_alike && have_same_tables(job.frame, first);
      column_bytes = std::max(column_bytes, kept_bytes_per_column(problem, rows));
      const i64 pixels = std::max(i64{rows.extent} * job.frame.columns.extent,
                                  problem.size.height * problem.size.width);
      most_tiles_ = std::max(most_tiles_, pixels * problem.channels / least_task_bytes);
      most_bands_ = std::max(most_bands_, transposes ? rows.extent / least_band_source_rows
                                                     : problem.size.height / least_band_rows);
    }
    if (are_alike) shared_weights_.emplace(problem, first);
    const i64 width = problem.size.width;
    const i64 widest =
        transposes ? std::max<i64>(most_kept_bytes / column_bytes, line_lanes) : width;
    strip_columns_ = round_up(divide_up(width, divide_up(width, widest)), line_lanes);
  }

  void run(const work_call& call) const override {
    const i64 height = problem_.size.height;
    const i64 width = problem_.size.width;
    const i64 images = std::ssize(problem_.jobs) * problem_.images_per_job;
    const i64 strips = divide_up(width, strip_columns_);
    const i64 threads = thread_count();
    const i64 tiles = std::min(divide_up(tiles_per_thread * threads, images), most_tiles_);
    const i64 band_rows =
        divide_up(height, threads == 1 ? 1 : std::min(divide_up(tiles, strips), most_bands_));
    const i64 bands = divide_up(height, band_rows);
    parallel_for(images * bands * strips, [&](i64 task) {
      const i64 counted = task / strips / bands;
      const resize_job& job = problem_.jobs[counted / problem_.images_per_job];
      const i64 image = job.frame.image + counted % problem_.images_per_job;
      const i64 top = task / strips % bands * band_rows;
      const i64 left = task % strips * strip_columns_;
      const frame_tile tile{image,
                            {top, std::min(top + band_rows, height)},
                            {left, std::min(left + strip_columns_, width)}};
      const level_writer writer{problem_, call, image};
      const frame_tile inner = writer.fill_margins(tile, job.frame);
      if (inner.rows.size() == 0 || inner.columns.size() == 0) return;
      if (shared_weights_) return resize_tile(problem_, job, *shared_weights_, inner, call, writer);
      resize_tile(problem_, job, Tables{problem_, job.frame}, inner, call, writer);
    });
  }

  [[nodiscard]] std::string describe() const override {
    return fmt::format("strips of {} columns, {} source rows at a time, with weights from {}\n",
                       strip_columns_, transposes ? line_lanes : 1,
                       shared_weights_ ? "a table" : "each task itself");
  }
  [[nodiscard]] std::size_t held_bytes() const override {
    return sizeof *this + heap_bytes(problem_.jobs, shared_weights_);
  }

 private:
  resize_problem problem_;
  std::optional<Tables> shared_weights_;
  i64 strip_columns_;
  i64 most_tiles_ = 1;  ///< Of one image.
  i64 most_bands_ = 1;
};

}  // namespace
}  // namespace restride::detail::cpu

namespace restride::detail {

std::unique_ptr<prepared_work> prepare_on_cpu(const resize_problem& problem) {
  const auto suits = [&](const resize_job& job) {
    return cpu::suits_row_resizer(problem, job.frame);
  };
  if (std::ranges::all_of(problem.jobs, suits))
    return std::make_unique<cpu::cpu_resize<cpu::row_tables>>(problem);
  return std::make_unique<cpu::cpu_resize<cpu::image_weights>>(problem);
}

}  // namespace restride::detail
