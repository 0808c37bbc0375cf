#include "backend/cpu/tiled_copy.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include "backend/cpu/threads.hpp"
#include "backend/cpu/tile_copier.hpp"
#include "plan/simplify.hpp"

namespace restride::detail::cpu {
namespace {

// Bytes read and written. Less work than this does not pay for waking a thread.
constexpr std::int64_t task_bytes = std::int64_t{256} << 10;
// Enough that a thread which starts late, or shares its core, does not hold up the rest.
constexpr std::int64_t tasks_per_thread = 16;

class tiled_copy final : public prepared_copy {
 public:
  tiled_copy(const copy_problem& problem, const cpu_traits& traits)
      : plan_{plan_cpu_copy(problem, traits)},
        channels_{problem.channels},
        origin_{plan_.origin + place{problem.source_shift, problem.destination_shift, 0}},
        readable_{problem.source_shift + problem.source_footprint().begin,
                  problem.source_shift + problem.source_footprint().end},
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
                       source + readable_.begin,
                       source + readable_.end,
                       destination + origin_.destination,
                       channels_.empty() ? &uniform : &channels_[origin_.channel],
                       best_move_kernels()};
    const std::int64_t threads = most_tasks_ > 1 ? thread_count() : 1;
    if (threads == 1) {
      copy_tiles(job, 0, tile_count_);
      return;
    }
    const std::int64_t tasks = std::min(most_tasks_, threads * tasks_per_thread);
    parallel_for(tasks, [&](std::int64_t task) {
      copy_tiles(job, tile_count_ * task / tasks, tile_count_ * (task + 1) / tasks);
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
  byte_range readable_;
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
