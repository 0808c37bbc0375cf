#include "backend/cpu/tiled_copy.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include <fmt/core.h>
#include <restride/detail/memory.hpp>

#include "backend/cpu/threads.hpp"
#include "backend/cpu/tile_copier.hpp"
#include "core/mapped_file.hpp"
#include "plan/common/simplify.hpp"
#include "plan/profile/files.hpp"
#include "platform/arithmetic.hpp"
#include "platform/pages.hpp"

namespace restride::detail::cpu {
namespace {

// Bytes read and written. Less work than this does not pay for waking a thread.
constexpr std::int64_t task_bytes = std::int64_t{256} << 10;
// The next task is claimed a tile early, which would unbalance tasks of fewer tiles than this.
constexpr std::int64_t fewest_tiles_to_go_on = 4;
// Work can be interrupted only where a task starts afresh, which costs a long one next to nothing.
constexpr std::int64_t most_bytes_to_go_on = std::int64_t{1} << 30;

std::int64_t element_bytes(const cpu_plan& plan) {
  return plan.operation.source.size() + plan.operation.destination.size();
}

/// The whole of a small copy that has nothing to gather or to cast.
void move_rows(const cpu_plan& plan, const std::byte* source, std::byte* destination) {
  const copy_axis& step = plan.steps[0];
  const std::int64_t cell_bytes = plan.cell_source_bytes();
  const auto move_runs = plan.moves_rows() ? nullptr : best_move_kernels().move_runs;
  for (std::int64_t row = 0; row < plan.row_count; ++row) {
    const place at = place_of(plan.rows, row);
    if (move_runs == nullptr) {
      std::memcpy(destination + at.destination, source + at.source, step.extent * cell_bytes);
    } else {
      move_runs(source + at.source, step.source_stride, destination + at.destination,
                step.destination_stride, step.extent, cell_bytes);
    }
  }
}

void read_run(const mapped_file& file, const std::byte* source, std::byte* destination,
              std::int64_t bytes) {
  using file_tuning::read_piece_bytes;
  prefer_huge_pages(destination, bytes);
  // Pieces end where the destination's huge pages do, so that no two threads fault on one.
  const auto lead =
      static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(destination) % read_piece_bytes);
  parallel_for(divide_up(lead + bytes, read_piece_bytes), [&](std::int64_t piece) {
    const std::int64_t begin = std::max<std::int64_t>(piece * read_piece_bytes - lead, 0);
    const std::int64_t end = std::min((piece + 1) * read_piece_bytes - lead, bytes);
    populate_if_absent(destination + begin, end - begin);
    file.read({source + begin, source + end}, destination + begin);
  });
}

}  // namespace

const cpu_traits& processor_traits() {
  static const cpu_traits found = [] {
    cpu_traits traits;
#ifdef _SC_LEVEL3_CACHE_SIZE
    // The source takes the other half. The largest caches are split among groups of cores, or
    // shared with other machines, so only so much of one counts.
    if (const std::int64_t cache = sysconf(_SC_LEVEL3_CACHE_SIZE); cache > 0) {
      traits.streaming_bytes = std::clamp<std::int64_t>(cache / 2, 8 << 20, 32 << 20);
    }
#endif
#ifdef __x86_64__
    __builtin_cpu_init();  // A static constructor may copy.
    traits.prefers_narrow_tiles = __builtin_cpu_is("intel") != 0;
#endif
    return traits;
  }();
  return found;
}

std::int64_t touched_bytes(const copy_problem& problem, bool is_source) {
  std::int64_t nearest = problem.axes.empty() ? 0 : line_bytes;
  for (const copy_axis& axis : problem.axes)
    nearest = std::min(nearest, std::abs(is_source ? axis.source_stride : axis.destination_stride));
  return std::max(nearest,
                  (is_source ? problem.operation.source : problem.operation.destination).size());
}

tiled_copy::tiled_copy(const copy_problem& problem, const cpu_traits& traits)
    : problem_{problem},
      plan_{plan_cpu_copy(problem, traits)},
      origin_{plan_.origin + place{problem.source_shift, problem.destination_shift, 0}},
      readable_{problem.source_shift + problem.source_footprint().begin,
                problem.source_shift + problem.source_footprint().end},
      tile_count_{plan_.tile_count()} {
  const std::int64_t touched = touched_bytes(problem, true) + touched_bytes(problem, false);
  most_tasks_ = std::min(problem.element_count() / divide_up(task_bytes, touched), tile_count_);
  needs_no_tiles_ = most_tasks_ <= 1 && (plan_.moves_runs() || plan_.moves_rows());
}

void tiled_copy::run_pair(const work_call& call, std::int64_t pair) const {
  const address source = call.operands[2 * pair];
  const address destination = call.operands[2 * pair + 1];
  const mapped_file* const file = call.file_of(2 * pair);
  const std::int64_t bytes = readable_.end - readable_.begin;
  if (file != nullptr &&
      problem_.element_count() * plan_.operation.source.size() >= file_tuning::far_reading_bytes)
    file->read_far_ahead();
  if (file == nullptr || !problem_.is_one_run() || bytes < file_tuning::shortest_read_bytes)
    return run(source, destination, *call.options[pair]);
  read_run(*file, source.pointer() + readable_.begin,
           destination.pointer() + problem_.destination_shift, bytes);
}

void tiled_copy::run(address source, address destination, const copy_options& options) const {
  const std::vector<coefficient> channels = problem_.coefficients(options);
  const coefficient only = coefficient_at(options, problem_.only_channel);
  run(source.pointer(), destination.pointer(), channels.empty() ? &only : channels.data());
}

void tiled_copy::run(const std::byte* source, std::byte* destination,
                     const coefficient* channels) const {
  if (needs_no_tiles_) {
    move_rows(plan_, source + origin_.source, destination + origin_.destination);
    return;
  }
  const copy_job job{plan_,
                     source + origin_.source,
                     source + readable_.begin,
                     source + readable_.end,
                     destination + origin_.destination,
                     channels + origin_.channel,
                     best_move_kernels()};
  if (most_tasks_ <= 1) {
    copy_tiles(job, 0, tile_count_);
    return;
  }
  const std::int64_t tasks = std::min(most_tasks_, thread_count() * tasks_per_thread);
  const bool goes_on = tile_count_ >= tasks * fewest_tiles_to_go_on &&
                       problem_.element_count() * element_bytes(plan_) <= most_bytes_to_go_on;
  // A start costs a tile that is not prefetched, and the lines that were held back. So a thread
  // goes straight on to the next task, unless another has claimed it.
  std::vector<std::atomic_flag> claimed(tasks);
  const auto claim = [&](std::int64_t task) {
    return task < tasks && !claimed[task].test_and_set(std::memory_order_relaxed);
  };
  const auto first_tile = [&](std::int64_t task) { return tile_count_ * task / tasks; };
  parallel_for(tasks, [&](std::int64_t task) {
    if (!claim(task)) return;
    std::int64_t next = task + 1;
    copy_tiles(job, first_tile(task), first_tile(next),
               [&] { return first_tile(goes_on && claim(next) ? ++next : next); });
  });
}

std::string tiled_copy::describe() const {
  return fmt::format("{}; {} on {}", cpu::describe(plan_), best_move_kernels().target,
                     most_tasks_ > 1 ? "the CPU's threads" : "the calling thread");
}

void copy_bytes(const std::byte* source, std::byte* destination, std::int64_t bytes) {
  if (bytes < task_bytes) {
    std::memcpy(destination, source, bytes);
    return;
  }
  const coefficient unused;
  tiled_copy{simplify_axes(move_of(1), {{bytes, 1, 1}})}.run(source, destination, &unused);
}

}  // namespace restride::detail::cpu

namespace restride::detail {

std::unique_ptr<prepared_work> prepare_on_cpu(const placed_copy& copy) {
  return std::make_unique<cpu::tiled_copy>(copy.problem);
}

}  // namespace restride::detail
