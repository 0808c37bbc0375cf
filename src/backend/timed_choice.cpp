#include "backend/timed_choice.hpp"

#include <algorithm>
#include <limits>

#include <restride/error.hpp>

#include "backend/device_buffer.hpp"
#include "backend/prepare.hpp"
#include "plan/copy/gpu/gpu_plan.hpp"
#include "plan/copy/gpu/tuning.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail {
namespace {

constexpr int timed_runs = 3;

// Zeroed memory that holds `reach` around an element at the given alignment.
class scratch {
 public:
  scratch(stream_backend& stream, byte_range reach, std::int64_t alignment)
      : origin_{round_up(-reach.begin, alignment_period) + (alignment & (alignment_period - 1))},
        block_{stream, origin_ + reach.end} {
    stream.zero(block_.begin(), origin_ + reach.end);
  }

  [[nodiscard]] address origin() const { return block_.begin() + origin_; }

 private:
  std::int64_t origin_;
  device_buffer block_;
};

byte_range destination_footprint(const copy_problem& problem) {
  byte_range reach{0, problem.operation.destination.size()};
  for (const copy_axis& axis : problem.axes)
    reach.end += axis.destination_stride * (axis.extent - 1);
  return reach;
}

std::unique_ptr<prepared_work> fastest(gpu_device& device, const gpu::device_traits& traits,
                                       const placed_copy& copy, const copy_options& options) {
  const copy_problem& problem = copy.problem;
  const gpu::tiling_problem tiling{problem, traits, copy.source_alignment + problem.source_shift,
                                   copy.destination_alignment + problem.destination_shift};
  const std::shared_ptr<stream_backend> stream = device.make_stream();
  const scratch source{*stream, problem.source_footprint(), tiling.source_address};
  const scratch destination{*stream, destination_footprint(problem), tiling.destination_address};
  const std::array operands{source.origin() + -problem.source_shift,
                            destination.origin() + -problem.destination_shift};
  const copy_options* const values = &options;

  std::unique_ptr<prepared_work> best;
  gpu::tile_choice best_choice;
  double least_seconds = std::numeric_limits<double>::infinity();
  const auto time = [&](const gpu::tile_choice& choice) {
    auto work = device.load(std::make_unique<gpu::gpu_plan>(problem, traits, copy.source_alignment,
                                                            copy.destination_alignment, choice));
    value_tables tables;
    const work_call call{{operands, {&values, 1}}, "copy_plan", stream.get(), false, &tables};
    work->run(call);
    const auto start = stream->record();
    for (int i = 0; i < timed_runs; ++i) work->run(call);
    const auto end = stream->record();
    end->synchronize();
    if (const double seconds = end->seconds_since(*start); seconds < least_seconds) {
      least_seconds = seconds;
      best = std::move(work);
      best_choice = choice;
    }
  };
  std::ranges::for_each(gpu::rank_tiles(tiling, traits, gpu::tuning::timed_tiles), time);
  std::ranges::for_each(gpu::variations_of(best_choice, tiling, traits), time);
  return best;
}

}  // namespace

std::unique_ptr<prepared_work> prepare_by_timing(gpu_device& device, const placed_copy& copy,
                                                 const copy_options& options) {
  const gpu::gpu_plan estimated{copy.problem, device.traits(), copy.source_alignment,
                                copy.destination_alignment};
  if (estimated.planned_kernel().variant.family == gpu::kernel_family::tile) {
    try {
      return fastest(device, device.traits_for(estimated),
                     {estimated.problem(), copy.source_alignment, copy.destination_alignment},
                     options);
    } catch (const memory_error&) {  // NOLINT(bugprone-empty-catch): the estimate needs no scratch.
    }
  }
  return prepare(device, copy);
}

}  // namespace restride::detail
