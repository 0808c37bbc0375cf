#include <algorithm>
#include <cstring>
#include <set>
#include <vector>

#include "backend/cpu/kernels.hpp"
#include "backend/cpu/quantize/tile_scaler.hpp"
#include "backend/cpu/staged_casts.hpp"
#include "backend/cpu/threads.hpp"
#include "plan/common/simplify.hpp"

namespace restride::detail {
namespace cpu {
namespace {

using i64 = std::int64_t;

constexpr i64 task_elements = i64{128} << 10;
// A larger tile would have left the caches by the time that it is converted.
constexpr i64 largest_tile = i64{1} << 20;
constexpr i64 shortest_paired_row = 128;

dtype in_tile(dtype type) {
  return type == dtype::float64 ? dtype::float32 : type;
}

dtype wide_in_tile(const quantize_problem& problem) {
  return in_tile(problem.widens() ? problem.destination : problem.source);
}

/// Two tiles fit a core's own cache: the one in hand, and the one that is prefetched.
tiling choose_tiles(const quantize_problem& problem, bool has_whole_blocks) {
  if (problem.transposes) {
    return cut_into_tiles(problem, {.elements = 128 << 10,
                                    .columns = 512,
                                    .fewest_columns = 128,
                                    .fewest_rows = 64,
                                    .has_whole_blocks = has_whole_blocks});
  }
  // Rows that share their scales are worth taking together, where finding those takes long.
  const i64 rows =
      problem.axes[0].block < cast_block ? std::min<i64>(problem.axes[1].block, 32) : 1;
  return cut_into_tiles(problem, {.elements = 32 << 10,
                                  .columns = 8 << 10,
                                  .fewest_columns = 512,
                                  .fewest_rows = rows,
                                  .has_whole_blocks = has_whole_blocks});
}

/// The extents that tiles have along the axis.
std::set<i64> sizes_along(const tiled_axis& axis) {
  std::set<i64> sizes;
  for (const i64 group : {std::min(axis.group, axis.extent), axis.extent % axis.group})
    sizes.insert({std::min(group, axis.part), group % axis.part});
  sizes.erase(0);
  return sizes;
}

/// `columns` and `rows` have the strides. With a `shift` of 1, the elements are pairs of columns.
tile_copies plan_copies(const tiling& tiles, dtype from, dtype to, copy_axis columns,
                        copy_axis rows, int shift, const cpu_traits& traits) {
  tile_copies copies;
  for (const i64 row_count : sizes_along(tiles.axes[1])) {
    for (const i64 column_count : sizes_along(tiles.axes[0])) {
      columns.extent = column_count >> shift;
      rows.extent = row_count;
      copies.try_emplace({row_count, column_count},
                         simplify_axes(operation_for(from, to, {}), {columns, rows}), traits);
    }
  }
  return copies;
}

/// Halves of bytes cannot be transposed, so the wide side is.
quantize_problem with_packed_columns(quantize_problem problem) {
  if (problem.axes[1].is_packed) std::swap(problem.axes[0], problem.axes[1]);
  return problem;
}

class quantize_work final : public cpu_work {
 public:
  explicit quantize_work(const quantize_problem& problem)
      : plan_{problem,
              choose_tiles(problem, problem.rule.has_value()),
              in_tile(problem.source),
              in_tile(problem.destination),
              best_quantize_kernels(in_tile(problem.source), in_tile(problem.destination)),
              best_factor_kernel(wide_in_tile(problem), problem.widens()),
              problem.stored
                  ? best_pair_kernel(wide_in_tile(problem), problem.widens(), *problem.stored)
                  : nullptr},
        takes_two_passes_{plan_.tiles.elements() > largest_tile} {
    if (takes_two_passes_) plan_.tiles = choose_tiles(problem, false);
    const tiled_axis& columns = plan_.tiles.axes[0];
    const tiled_axis& rows = plan_.tiles.axes[1];
    const i64 from_size = plan_.from.size();
    const i64 to_size = plan_.to.size();
    plan_.joins_rows = problem.stored && columns.extent < shortest_paired_row &&
                       columns.part == columns.extent && columns.extent % columns.block == 0 &&
                       rows.block == 1;
    cpu_traits traits = processor_traits();
    if (plan_.from != problem.source || columns.source_stride != from_size || plan_.joins_rows) {
      plan_.loads = plan_copies(plan_.tiles, problem.source, plan_.from,
                                {1, columns.source_stride, from_size},
                                {1, rows.source_stride, plan_.source_bytes(columns.part)},
                                problem.source_shift(columns), traits);
    }
    const bool is_large =
        problem.element_count() * (from_size + to_size) >= 2 * traits.streaming_bytes;
    if (plan_.to == problem.destination && columns.destination_stride == to_size &&
        !plan_.joins_rows) {
      plan_.streams = is_large;
      return;
    }
    if (is_large) traits.streaming_bytes = 0;
    plan_.stores = plan_copies(plan_.tiles, plan_.to, problem.destination,
                               {1, to_size, columns.destination_stride},
                               {1, plan_.result_pitch(), rows.destination_stride},
                               problem.destination_shift(columns), traits);
  }

  void run(const work_call& call) const override {
    std::vector<std::atomic<std::uint32_t>> maxima(takes_two_passes_ ? plan_.tiles.block_count : 0);
    const auto pointer = [&](int operand) { return call.operands[operand].pointer(); };
    scaling_job job{plan_,      pointer(0), pointer(1), pointer(2),
                    pointer(3), {},         maxima,     takes_two_passes_};
    std::memcpy(&job.numbers, call.host_bytes.data(), sizeof job.numbers);
    if (const std::optional<dtype> type = plan_.problem.tensor_scale) {
      cast_in_stages({.source = *type, .destination = dtype::float32}, pointer(4),
                     reinterpret_cast<std::byte*>(&job.numbers.tensor_scale), 1, {});
    }
    if (takes_two_passes_) run_pass(job);
    job.only_measures = false;
    run_pass(job);
  }

  [[nodiscard]] std::string describe() const override {
    return (takes_two_passes_ ? "two passes: " : "one pass: ") + plan_.tiles.describe() + "\n";
  }
  [[nodiscard]] std::size_t held_bytes() const override {
    return sizeof *this + heap_bytes(plan_.problem.axes, plan_.tiles, plan_.loads, plan_.stores);
  }

 private:
  void run_pass(const scaling_job& job) const {
    const i64 tiles = plan_.tiles.tile_count();
    const i64 most_tasks = std::min(plan_.problem.element_count() / task_elements, tiles);
    const i64 tasks = most_tasks > 1 ? std::min(most_tasks, thread_count() * tasks_per_thread) : 1;
    parallel_for(tasks, [&](i64 task) {
      scale_tiles(job, tiles * task / tasks, tiles * (task + 1) / tasks);
    });
  }

  scaling_plan plan_;
  bool takes_two_passes_;
};

}  // namespace
}  // namespace cpu

std::unique_ptr<prepared_work> prepare_on_cpu(const quantize_problem& problem) {
  return std::make_unique<cpu::quantize_work>(cpu::with_packed_columns(problem));
}

}  // namespace restride::detail
