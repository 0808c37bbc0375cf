#include "backend/cpu/tiled_copy.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include <fmt/core.h>

#include "backend/cpu/row_writer.hpp"
#include "backend/cpu/threads.hpp"
#include "backend/cpu/tile_reader.hpp"
#include "plan/simplify.hpp"

namespace restride::detail::cpu {
namespace {

// Bytes read and written. Less work than this does not pay for waking a thread.
constexpr std::int64_t task_bytes = std::int64_t{256} << 10;
// Enough that a thread which starts late, or shares its core, does not hold up the rest.
constexpr std::int64_t tasks_per_thread = 16;
// Longer rows of a strip are padded, or those of a power of two would share a few cache sets.
constexpr std::int64_t longest_unpadded_row = 256;
// Shorter rows that start inside a line spend too much on their two ends.
constexpr std::int64_t shortest_skewed_row = 2048;

/// Copies a range of tiles on one thread.
class tile_copier {
 public:
  explicit tile_copier(const copy_job& job)
      : job_{job},
        plan_{job.plan},
        // A transposition's last strip takes in a remainder that is too narrow for a vector.
        least_strip_rows_{
            plan_.gather == gather_kind::transpose ? window_bytes / plan_.cell_source_bytes() : 1},
        most_strip_rows_{std::min(plan_.tile_rows, plan_.strip_rows + least_strip_rows_ - 1)},
        listed_steps_{plan_.even_steps ? 0 : plan_.tile_steps + line_bytes},
        most_lines_{most_source_lines(plan_)},
        places_{2 * (listed_steps_ + plan_.tile_rows)},
        lines_{most_lines_},
        strip_{plan_.gather == gather_kind::none ? 0
                                                 : most_strip_rows_ * pitch_for(plan_.tile_steps)},
        writer_{job, most_strip_rows_} {
    if (plan_.streams_from_registers) align_cuts();
  }

  void copy(std::int64_t begin, std::int64_t end) {
    place* const places = places_.data();
    tile current{.steps = places, .rows = places + 2 * listed_steps_};
    tile next{.steps = current.steps + listed_steps_, .rows = current.rows + plan_.tile_rows};
    locate(next, begin);
    for (std::int64_t number = begin; number < end; ++number) {
      std::swap(current, next);
      read_ahead ahead;
      if (number + 1 < end) {
        locate(next, number + 1);
        if (most_lines_ != 0) ahead = read_ahead_of(next, current);
      }
      copy_tile(current, ahead);
      ahead.finish();
    }
    writer_.finish();
  }

 private:
  [[nodiscard]] std::int64_t pitch_for(std::int64_t steps) const {
    const std::int64_t bytes = steps * plan_.cell_source_bytes();
    if (plan_.gather != gather_kind::transpose || bytes <= longest_unpadded_row) return bytes;
    return (divide_up(bytes, line_bytes) | 1) * line_bytes;
  }

  /// Moves the cuts between tiles to the destination's lines, if that lets most of them be whole.
  void align_cuts() {
    const std::int64_t size = plan_.cell_source_bytes();
    const auto skew =
        static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(job_.destination) % line_bytes);
    if (skew % size != 0 || (skew != 0 && plan_.step_count * size < shortest_skewed_row)) return;
    transpose_lines_ =
        job_.kernels.transpose_lines[std::countr_zero(static_cast<std::uint64_t>(size))];
    if (transpose_lines_ != nullptr) cut_shift_ = (line_bytes - skew) % line_bytes / size;
  }

  /// The first step of the tile that has `tiles` before it along the steps.
  [[nodiscard]] std::int64_t cut_after(std::int64_t tiles) const {
    return tiles == 0 ? 0 : std::min(tiles * plan_.tile_steps + cut_shift_, plan_.step_count);
  }

  /// Makes `at` the tile of that number, keeping the lists that it already has right.
  void locate(tile& at, std::int64_t number) const {
    const std::int64_t first_step = cut_after(number % step_tiles_);
    const std::int64_t first_row = number / step_tiles_ % row_tiles_ * plan_.tile_rows;
    at.origin = place_of(plan_.outer, number / step_tiles_ / row_tiles_);
    at.step_count = cut_after(number % step_tiles_ + 1) - first_step;
    at.row_count = std::min(plan_.tile_rows, plan_.row_count - first_row);
    if (plan_.even_steps) {
      at.origin = at.origin + along(plan_.steps[0], first_step);
    } else {
      at.origin.destination += first_step * plan_.cell_destination_bytes();
      if (first_step != at.first_step) {
        list_places(plan_.steps, first_step, {at.steps, at.steps + at.step_count});
      }
    }
    if (first_row != at.first_row) {
      list_places(plan_.rows, first_row, {at.rows, at.rows + at.row_count});
    }
    at.first_step = first_step;
    at.first_row = first_row;
  }

  read_ahead read_ahead_of(const tile& next, const tile& current) {
    const std::byte** const lines = lines_.data();
    const std::int64_t count = list_source_lines(job_, next, {lines, lines + most_lines_});
    std::int64_t cell_work = plan_.streams ? plan_.cell_destination_bytes() : 0;
    if (plan_.gather != gather_kind::none) cell_work += plan_.cell_source_bytes();
    if (!plan_.operation.is_move()) cell_work += plan_.cell_source_bytes();
    return {{lines, lines + count}, current.row_count * current.step_count * cell_work};
  }

  void copy_tile(const tile& at, read_ahead& ahead) {
    if (plan_.gather == gather_kind::none) {
      for (std::int64_t row = 0; row < at.row_count; ++row) {
        writer_.write(at, row, 1, job_.source + (at.origin.source + at.rows[row].source), 0, ahead);
      }
    } else if (plan_.gather != gather_kind::transpose && plan_.operation.is_move() &&
               plan_.dense_rows && !plan_.streams) {
      for (std::int64_t row = 0; row < at.row_count; ++row) {
        const std::int64_t offset = at.origin.destination + at.rows[row].destination;
        gather_rows(job_, at, row, 1, job_.destination + offset, 0, ahead);
      }
    } else if (transpose_lines_ != nullptr) {
      copy_in_lines(at, ahead);
    } else {
      copy_in_strips(at, ahead);
    }
  }

  void copy_in_lines(const tile& at, read_ahead& ahead) {
    const std::int64_t size = plan_.cell_source_bytes();
    const auto steps_of = [&](std::int64_t begin, std::int64_t end) {
      tile part = at;
      part.origin.destination += begin * size;
      part.steps += begin;
      part.step_count = end - begin;
      return part;
    };
    const std::int64_t begin = at.first_step == 0 ? cut_shift_ : 0;
    const std::int64_t end = at.step_count - (at.step_count - begin) % (line_bytes / size);
    const tile whole = steps_of(begin, end);
    if (at.row_count * size < window_bytes) {
      copy_in_strips(whole, ahead);
    } else {
      transpose_lines_(
          {job_.source + (at.origin.source + at.rows[0].source), whole.steps, whole.step_count,
           at.rows, at.row_count, job_.destination + whole.origin.destination},
          ahead);
    }
    copy_in_strips(steps_of(0, begin), ahead);
    copy_in_strips(steps_of(end, at.step_count), ahead);
  }

  void copy_in_strips(const tile& at, read_ahead& ahead) {
    if (at.step_count == 0) return;
    const std::int64_t pitch = pitch_for(at.step_count);
    for (std::int64_t row = 0, count = 0; row < at.row_count; row += count) {
      count = at.row_count - row <= most_strip_rows_ ? at.row_count - row : plan_.strip_rows;
      gather_rows(job_, at, row, count, strip_.data(), pitch, ahead);
      writer_.write(at, row, count, strip_.data(), pitch, ahead);
    }
  }

  const copy_job& job_;
  const cpu_plan& plan_;
  std::int64_t step_tiles_ = divide_up(plan_.step_count, plan_.tile_steps);
  std::int64_t row_tiles_ = divide_up(plan_.row_count, plan_.tile_rows);
  std::int64_t least_strip_rows_;
  std::int64_t most_strip_rows_;
  std::int64_t listed_steps_;
  std::int64_t most_lines_;
  scratch<place> places_;
  scratch<const std::byte*> lines_;
  scratch<std::byte> strip_;
  row_writer writer_;
  void (*transpose_lines_)(const line_transposition&, read_ahead&) = nullptr;
  std::int64_t cut_shift_ = 0;
};

class tiled_copy final : public prepared_copy {
 public:
  tiled_copy(const copy_problem& problem, const cpu_traits& traits)
      : plan_{plan_cpu_copy(problem, traits)},
        channels_{problem.channels},
        origin_{plan_.origin + place{problem.source_shift, problem.destination_shift, 0}},
        source_end_{problem.source_shift + problem.source_footprint().end},
        tile_count_{plan_.tile_count()} {
    const std::int64_t size = plan_.operation.source.size() + plan_.operation.destination.size();
    most_tasks_ = std::min(problem.element_count() / (task_bytes / size), tile_count_);
  }

  void run(stream_backend& /*stream*/, address source, address destination,
           const coefficient& uniform) const override {
    run_on(static_cast<const std::byte*>(source.base) + source.offset,
           static_cast<std::byte*>(destination.base) + destination.offset, uniform);
  }

  void run_on(const std::byte* source, std::byte* destination, const coefficient& uniform) const {
    const copy_job job{plan_,
                       source + origin_.source,
                       source + source_end_,
                       destination + origin_.destination,
                       channels_.empty() ? &uniform : &channels_[origin_.channel],
                       best_move_kernels()};
    const std::int64_t threads = most_tasks_ > 1 ? thread_count() : 1;
    if (threads == 1) {
      tile_copier{job}.copy(0, tile_count_);
      return;
    }
    const std::int64_t tasks = std::min(most_tasks_, threads * tasks_per_thread);
    parallel_for(tasks, [&](std::int64_t task) {
      tile_copier{job}.copy(tile_count_ * task / tasks, tile_count_ * (task + 1) / tasks);
    });
  }

  [[nodiscard]] std::string describe() const override {
    return fmt::format("{}; {} on {}", cpu::describe(plan_), best_move_kernels().target,
                       most_tasks_ > 1 ? "the CPU's threads" : "the calling thread");
  }

 private:
  cpu_plan plan_;
  std::vector<coefficient> channels_;
  place origin_;
  std::int64_t source_end_;
  std::int64_t tile_count_;
  std::int64_t most_tasks_ = 0;
};

}  // namespace

std::unique_ptr<prepared_copy> prepare_tiled_copy(const copy_problem& problem,
                                                  const cpu_traits& traits) {
  return std::make_unique<tiled_copy>(problem, traits);
}

void copy_bytes(const std::byte* source, std::byte* destination, std::int64_t bytes,
                const cpu_traits& traits) {
  if (bytes < task_bytes) {
    std::memcpy(destination, source, bytes);
    return;
  }
  tiled_copy{simplify_axes(move_of(1), {{bytes, 1, 1}}), traits}.run_on(source, destination, {});
}

}  // namespace restride::detail::cpu
