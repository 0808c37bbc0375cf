// A tile's samples lie in a dense buffer in a core's own cache. An ordinary copy goes between that
// and the numbers.

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "backend/cpu/packing/group_kernels.hpp"
#include "backend/cpu/threads.hpp"
#include "backend/cpu/tile.hpp"
#include "backend/cpu/tiled_copy.hpp"
#include "plan/common/simplify.hpp"
#include "plan/packing/packing_problem.hpp"

namespace restride::detail {
namespace cpu {
namespace {

using i64 = std::int64_t;

constexpr i64 tile_samples = 16 << 10;
constexpr i64 fewest_transposed_rows = 128;
constexpr i64 tiles_per_task = 4;

class packing_work final : public cpu_work {
 public:
  explicit packing_work(const packing_problem& problem)
      : problem_{problem},
        row_{row_of(problem.format)},
        size_{type_of_samples(row_).size()},
        tile_{choose_packing_tile(problem, tile_samples, fewest_transposed_rows)},
        kernel_{best_group_kernel(problem.format, problem.packs)} {
    i64 elements = 1;
    for (std::size_t i = 0; i < problem.axes.size(); ++i) {
      elements *= problem.axes[i].extent;
      tiles_ *= divide_up(problem.axes[i].extent, step_along(i));
    }
    cpu_traits traits = processor_traits();
    if (!problem.packs && elements * problem.number_type().size() >= traits.streaming_bytes)
      traits.streaming_bytes = 0;
    for (const i64 rows : {tile_.rows, (problem.axes[1].extent - 1) % tile_.rows + 1}) {
      for (const i64 columns : {tile_.columns, (problem.axes[0].extent - 1) % tile_.columns + 1})
        plan_copy(rows, columns, traits);
    }
  }

  void run(const work_call& call) const override {
    const i64 tasks =
        std::clamp<i64>(tiles_ / tiles_per_task, 1, thread_count() * tasks_per_thread);
    parallel_for(tasks, [&](i64 task) {
      scratch<std::byte> samples{tile_.rows * tile_.columns * size_};
      scratch<std::byte> bytes{problem_.axes[0].byte_stride == 1 ? 0 : bytes_of(tile_.columns)};
      tile_place next = locate(tiles_ * task / tasks);
      for (i64 tile = tiles_ * task / tasks; tile < tiles_ * (task + 1) / tasks; ++tile) {
        const tile_place at = std::exchange(next, locate(tile + 1));
        move_tile(call, at, next, samples.data(), bytes.data());
      }
    });
  }

  [[nodiscard]] std::string describe() const override {
    return fmt::format("{} tiles of {} x {} samples\n", tiles_, tile_.rows, tile_.columns);
  }
  [[nodiscard]] std::size_t held_bytes() const override {
    return sizeof *this + heap_bytes(problem_, copies_);
  }

 private:
  struct number_copy {
    number_copy(const copy_problem& problem, const cpu_traits& traits)
        : channels{problem.channels.empty() ? std::vector<i64>{0} : problem.channels},
          copy{problem, traits} {}

    std::vector<i64> channels;  ///< From the tile's first.
    tiled_copy copy;

    [[nodiscard]] auto owners() const { return std::tie(channels, copy); }
  };

  [[nodiscard]] i64 step_along(std::size_t axis) const {
    return axis == 0 ? tile_.columns : axis == 1 ? tile_.rows : 1;
  }
  [[nodiscard]] i64 bytes_of(i64 samples) const {
    return samples / row_.samples() * row_.group_bytes;
  }

  void plan_copy(i64 rows, i64 columns, const cpu_traits& traits) {
    const auto between = [&](const packing_axis& axis, i64 extent, i64 in_buffer) {
      return problem_.packs ? copy_axis{extent, axis.number_stride, in_buffer, axis.channel_stride}
                            : copy_axis{extent, in_buffer, axis.number_stride, axis.channel_stride};
    };
    element_operation operation = problem_.operation;
    if (operation.source == operation.destination && !operation.affine) operation = move_of(size_);
    copies_.try_emplace({rows, columns},
                        simplify_axes(operation,
                                      {between(problem_.axes[0], columns, size_),
                                       between(problem_.axes[1], rows, columns * size_)},
                                      problem_.channels),
                        traits);
  }

  struct tile_place {
    i64 bytes = 0;
    i64 numbers = 0;
    i64 channel = 0;
    std::array<i64, 2> extents{};
  };

  [[nodiscard]] tile_place locate(i64 tile) const {
    tile_place at;
    for (std::size_t i = 0; i < problem_.axes.size(); ++i) {
      const packing_axis& axis = problem_.axes[i];
      const i64 count = divide_up(axis.extent, step_along(i));
      const i64 first = std::exchange(tile, tile / count) % count * step_along(i);
      if (i < 2) at.extents.at(i) = std::min(step_along(i), axis.extent - first);
      at.bytes += (i == 0 ? bytes_of(first) : first) * axis.byte_stride;
      at.numbers += first * axis.number_stride;
      at.channel += first * axis.channel_stride;
    }
    return at;
  }

  /// The next tile is prefetched, since it need not follow this one in memory.
  void move_tile(const work_call& call, const tile_place& at, const tile_place& next,
                 std::byte* samples, std::byte* row_bytes) const {
    std::byte* const bytes = call.operands[0].pointer() + at.bytes;
    std::byte* const numbers = call.operands[1].pointer() + at.numbers;
    auto [columns, rows] = at.extents;
    const number_copy& planned = copies_.at({rows, columns});
    std::vector<coefficient> coefficients;
    coefficients.reserve(planned.channels.size());
    for (const i64 own : planned.channels)
      coefficients.push_back(coefficient_at(*call.options[0], at.channel + own));

    if (problem_.packs) planned.copy.run(numbers, samples, coefficients.data());
    if (problem_.axes[0].byte_stride == 1 && problem_.axes[1].byte_stride == bytes_of(columns))
      columns *= std::exchange(rows, 1);
    for (i64 row = 0; row < rows; ++row)
      move_row(bytes + row * problem_.axes[1].byte_stride, samples + row * columns * size_, columns,
               row_bytes, next.bytes - at.bytes);
    if (!problem_.packs) planned.copy.run(samples, numbers, coefficients.data());
  }

  /// Bytes with gaps between them go through `room`.
  void move_row(std::byte* bytes, std::byte* samples, i64 count, std::byte* room, i64 ahead) const {
    const i64 stride = problem_.axes[0].byte_stride;
    std::byte* const run = stride == 1 ? bytes : room;
    if (problem_.packs) kernel_(samples, run, count / row_.samples(), ahead);
    if (stride != 1) {
      problem_.packs ? best_move_kernels().move_runs(room, 1, bytes, stride, bytes_of(count), 1)
                     : best_move_kernels().move_runs(bytes, stride, room, 1, bytes_of(count), 1);
    }
    if (!problem_.packs) kernel_(run, samples, count / row_.samples(), ahead);
  }

  packing_problem problem_;
  const format_row& row_;
  i64 size_;
  packing_tile tile_;
  group_kernel kernel_;
  i64 tiles_ = 1;
  std::map<std::pair<i64, i64>, number_copy> copies_;  ///< By a tile's rows and columns.
};

}  // namespace
}  // namespace cpu

std::unique_ptr<prepared_work> prepare_on_cpu(const packing_problem& problem) {
  return std::make_unique<cpu::packing_work>(problem);
}

}  // namespace restride::detail
