#include "backend/timed_choice.hpp"

#include <algorithm>
#include <limits>

#include <restride/error.hpp>

#include "plan/gpu/tuning.hpp"

namespace restride::detail {
namespace {

constexpr int timed_runs = 3;

// Zeroed memory that holds `reach` around an element at the given alignment.
class scratch {
 public:
  scratch(stream_backend& stream, byte_range reach, std::int64_t alignment)
      : origin_{gpu::round_up(-reach.begin, copy_alignment::period) +
                (alignment & (copy_alignment::period - 1))},
        block_{stream.allocate(origin_ + reach.end),
               [&stream](void* base) { stream.deallocate(base); }} {
    stream.zero({block_.get()}, origin_ + reach.end);
  }

  [[nodiscard]] address origin() const { return {block_.get(), origin_}; }

 private:
  std::int64_t origin_;
  std::shared_ptr<void> block_;
};

byte_range destination_footprint(const copy_problem& problem) {
  byte_range reach{0, problem.operation.destination.size()};
  for (const copy_axis& axis : problem.axes)
    reach.end += axis.destination_stride * (axis.extent - 1);
  return reach;
}

std::unique_ptr<prepared_copy> fastest(gpu_device& device, const copy_problem& problem,
                                       copy_alignment alignment) {
  const gpu::tiling_problem tiling{problem, device.traits(),
                                   alignment.source + problem.source_shift,
                                   alignment.destination + problem.destination_shift};
  const std::shared_ptr<stream_backend> stream = device.make_stream();
  const scratch source{*stream, problem.source_footprint(), tiling.source_address};
  const scratch destination{*stream, destination_footprint(problem), tiling.destination_address};

  std::unique_ptr<prepared_copy> best;
  gpu::tile_choice best_choice;
  double least_seconds = std::numeric_limits<double>::infinity();
  const auto time = [&](const gpu::tile_choice& choice) {
    auto copy =
        device.load({problem, device.traits(), alignment.source, alignment.destination, choice});
    const auto run = [&] {
      copy->run(*stream, source.origin() + -problem.source_shift,
                destination.origin() + -problem.destination_shift, {});
    };
    run();
    const auto start = stream->record();
    for (int i = 0; i < timed_runs; ++i) run();
    const auto end = stream->record();
    end->synchronize();
    if (const double seconds = end->seconds_since(*start); seconds < least_seconds) {
      least_seconds = seconds;
      best = std::move(copy);
      best_choice = choice;
    }
  };

  std::ranges::for_each(gpu::rank_tiles(tiling, device.traits(), gpu::tuning::timed_tiles), time);
  std::ranges::for_each(gpu::variations_of(best_choice, tiling, device.traits()), time);
  return best;
}

}  // namespace

std::unique_ptr<prepared_copy> prepare_by_timing(gpu_device& device, const copy_problem& problem,
                                                 copy_alignment alignment) {
  gpu::gpu_plan estimated{problem, device.traits(), alignment.source, alignment.destination};
  if (estimated.planned_kernel().variant.family == gpu::kernel_family::tile) {
    try {
      return fastest(device, estimated.problem(), alignment);
    } catch (const memory_error&) {  // NOLINT(bugprone-empty-catch): the estimate needs no scratch.
    }
  }
  return device.load(std::move(estimated));
}

}  // namespace restride::detail
