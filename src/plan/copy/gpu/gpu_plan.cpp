#include "plan/copy/gpu/gpu_plan.hpp"

#include <utility>

#include <fmt/core.h>

#include "plan/profile/gpu.hpp"

namespace restride::detail::gpu {

using kernels::i64;

gpu_plan::gpu_plan(copy_problem problem, const device_traits& traits, i64 source_offset,
                   i64 destination_offset)
    : problem_{std::move(problem)}, traits_{traits} {
  start();
  if (problem_.is_one_run()) {
    way_ = by_memcpy{problem_.element_count() * problem_.operation.source.size()};
    return;
  }
  const i64 source = source_offset + problem_.source_shift;
  const i64 destination = destination_offset + problem_.destination_shift;
  const launch_cost cost = cost_of(problem_, traits);
  if (fits_one_launch(problem_.axes, traits)) {
    tableless_copy whole{problem_, problem_.axes, source, destination};
    kernels = {way_.emplace<tableless_plan>(std::move(whole), traits, cost).kernel()};
  }
  take_tiles_if_faster(source, destination, cost);
}

gpu_plan::gpu_plan(copy_problem problem, const device_traits& traits, i64 source_offset,
                   i64 destination_offset, const copy_design& design)
    : problem_{std::move(problem)}, traits_{traits}, is_estimated_{false} {
  start();
  const i64 source = source_offset + problem_.source_shift;
  const i64 destination = destination_offset + problem_.destination_shift;
  if (const auto* given = std::get_if<tableless_design>(&design)) {
    tableless_copy whole{problem_, problem_.axes, source, destination};
    kernels = {way_.emplace<tableless_plan>(std::move(whole), *given).kernel()};
    return;
  }
  const tiling_problem tiling{problem_, traits, source, destination};
  if (const auto tile = gpu::tabulate(tiling, std::get<tile_choice>(design))) take(tiling, *tile);
}

void gpu_plan::start() {
  require_support(problem_.operation, traits_);
  if (!problem_.channels.empty()) values = tabulated::values;
}

void gpu_plan::take_tiles_if_faster(i64 source, i64 destination, const launch_cost& cost) {
  const auto* rival = std::get_if<tableless_plan>(&way_);
  // The profile knows only loads that go straight to shared memory. Without them, tiles keep more
  // loads in flight.
  const bool prefers_tiles =
      !traits_.loads_to_shared && cost.traffic_bytes() > 2 * traits_.cache_bytes;
  const auto would_win = [&](double tile_estimate) {
    return rival == nullptr || prefers_tiles ||
           (rival->cost() - weigh(cost.terms(tile_estimate), profile_for(traits_).tiled)) *
                   cost.clocks() >
               tuning::least_clocks_saved_by_tables;
  };
  if (!would_win(1) || !suits_tile_kernel(problem_)) return;
  const copy_problem suited =
      suit_unit_to_source(problem_, traits_, source - problem_.source_shift);
  const tiling_problem tiling{suited, traits_, source, destination};
  const std::optional<tabulated_tile> tile = choose_tile(tiling, traits_);
  if (tile && would_win(tile->cost)) take(tiling, *tile);
}

void gpu_plan::take(const tiling_problem& tiling, const tabulated_tile& tile) {
  if (std::optional<tile_plan> made = tile_plan::of(tiling, tile, tables)) {
    kernels = {made->planned().variant.id()};
    way_ = *std::move(made);
  }
}

void gpu_plan::bind(const bindings& run, launch_list& launches) const {
  const i64 source = run.operands[0].offset + problem_.source_shift;
  const i64 destination = run.operands[1].offset + problem_.destination_shift;
  if (const auto* whole = std::get_if<by_memcpy>(&way_)) {
    launches.push_back(
        {kernel_family::memcpy, 0, 0, {0, 1}, memcpy_args{source, destination, whole->bytes}});
    return;
  }
  const coefficient uniform = coefficient_at(*run.options[0], problem_.only_channel);
  const auto* tableless = std::get_if<tableless_plan>(&way_);
  if (tableless != nullptr && tableless->suits(source, destination)) {
    tableless->bind(source, destination, uniform, launches);
  } else if (tiles() != nullptr && tiles()->suits(source, destination)) {
    const tile_launch kernel = tiles()->at(source, destination, uniform);
    launches.push_back({kernel.variant.id(),
                        kernel.blocks,
                        kernel.threads,
                        {0, 1, plan_tables, scale_table},
                        kernel.args});
    launches.back().shared_bytes = kernel.shared_bytes;
    launches.back().may_start_early = true;
  } else {
    bind_in_boxes(problem_, traits_, source, destination, uniform, launches);
  }
}

std::vector<std::byte> gpu_plan::tabulate(const bindings& run) const {
  std::vector<std::byte> table;
  append_channels(table, problem_, *run.options[0]);
  return table;
}

std::string gpu_plan::describe() const {
  const char* const why = is_estimated_ ? "the cheapest candidate" : "chosen by timing";
  if (const auto* whole = std::get_if<by_memcpy>(&way_)) {
    return fmt::format("memcpy of {} bytes, because they are consecutive on both sides\n",
                       whole->bytes);
  }
  if (const auto* tableless = std::get_if<tableless_plan>(&way_)) return tableless->describe();
  if (tiles() != nullptr) return tiles()->describe(why);
  return "several launches with no tables, because it is too large for one and suits no tile\n";
}

}  // namespace restride::detail::gpu
