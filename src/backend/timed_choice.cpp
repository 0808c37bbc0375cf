#include "backend/timed_choice.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include <restride/error.hpp>

#include "backend/device_buffer.hpp"
#include "backend/prepare.hpp"
#include "plan/copy/gpu/gpu_plan.hpp"
#include "plan/mapped/mapped_copy.hpp"
#include "plan/profile/gpu.hpp"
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
  const copy_problem suited = gpu::suit_unit_to_source(problem, traits, copy.source_alignment);
  const gpu::tiling_problem tiling{suited, traits, copy.source_alignment + problem.source_shift,
                                   copy.destination_alignment + problem.destination_shift};
  const std::shared_ptr<stream_backend> stream = device.make_stream();
  const scratch source{*stream, problem.source_footprint(), tiling.source_address};
  const scratch destination{*stream, destination_footprint(problem), tiling.destination_address};
  const std::array operands{source.origin() + -problem.source_shift,
                            destination.origin() + -problem.destination_shift};
  const copy_options* const values = &options;

  std::unique_ptr<prepared_work> best;
  gpu::copy_design best_design;
  double least_seconds = std::numeric_limits<double>::infinity();
  const auto time = [&](const gpu::copy_design& design) {
    const bool is_tile = std::holds_alternative<gpu::tile_choice>(design);
    auto work = device.load(std::make_unique<gpu::gpu_plan>(is_tile ? suited : problem, traits,
                                                            copy.source_alignment,
                                                            copy.destination_alignment, design));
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
      best_design = design;
    }
  };
  const std::vector<gpu::rated_design> designs =
      gpu::rank_designs(problem, traits, tiling.source_address, tiling.destination_address);
  for (const gpu::rated_design& next : designs | std::views::take(gpu::tuning::timed_designs))
    time(next.design);
  if (!gpu::suits_tile_kernel(problem)) return best;
  std::ranges::for_each(gpu::rank_tiles(tiling, traits, gpu::tuning::timed_tiles), time);
  if (const auto* tile = std::get_if<gpu::tile_choice>(&best_design))
    std::ranges::for_each(gpu::variations_of(*tile, tiling, traits), time);
  return best;
}

}  // namespace

std::unique_ptr<prepared_work> prepare_by_timing(gpu_device& device, const placed_copy& copy,
                                                 const copy_options& options) {
  const gpu::gpu_plan estimated{copy.problem, device.traits(), copy.source_alignment,
                                copy.destination_alignment};
  // Timing a shorter copy would time the host.
  const bool is_long =
      gpu::cost_of(copy.problem, device.traits()).clocks() >= gpu::tuning::least_timed_clocks;
  if (is_long && !copy.problem.is_one_run()) {
    try {
      if (auto best = fastest(device, device.traits_for(estimated), copy, options)) return best;
    } catch (const memory_error&) {  // NOLINT(bugprone-empty-catch): the estimate needs no scratch.
    }
  }
  return prepare(device, copy);
}

}  // namespace restride::detail
