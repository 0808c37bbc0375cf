#include "plan/copy/gpu/tableless_plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include "plan/copy/boxes.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

template <class Visit>
void rate_designs(const tableless_copy& copy, const device_traits& traits, const launch_cost& cost,
                  const Visit& visit) {
  const profile& fitted = profile_for(traits);
  const auto rate_by = [&](weights<launch_term> weighed) {
    return [&, weighed](const auto& design, const kernel_work& work) {
      const launch_cost::term_values terms = cost.terms(work);
      visit(design, terms, weigh(terms, weighed));
    };
  };
  const auto direct = rate_by(fitted.direct);
  const auto transposing = rate_by(fitted.transposing);
  for_each_direct_design(copy, traits, std::ref(direct));
  for_each_transposing_design(copy, traits, std::ref(transposing));
}

tableless_design cheapest_design(const tableless_copy& copy, const device_traits& traits,
                                 const launch_cost& cost, double& least) {
  tableless_design best;
  least = std::numeric_limits<double>::infinity();
  rate_designs(copy, traits, cost, [&](const auto& design, const auto& /*terms*/, double estimate) {
    if (estimate >= least) return;
    least = estimate;
    best = design;
  });
  return best;
}

// The axes that reach furthest are cut, which leaves both sides their runs.
dims largest_box(const copy_problem& problem, const device_traits& traits) {
  std::vector<copy_axis> axes = problem.axes;
  while (!fits_one_launch(axes, traits)) {
    copy_axis& furthest = *std::ranges::max_element(axes, {}, [](const copy_axis& axis) {
      return (axis.extent - 1) * std::max(std::abs(axis.source_stride), axis.destination_stride);
    });
    furthest.extent = divide_up(furthest.extent, 2);
  }
  dims extents;
  for (const copy_axis& axis : axes) extents.push_back(axis.extent);
  return extents;
}

}  // namespace

launch_cost cost_of(const copy_problem& problem, const device_traits& traits) {
  const i64 elements = problem.element_count();
  const byte_range reach = problem.source_footprint();
  return {traits, std::min(elements * problem.operation.source.size(), reach.end - reach.begin),
          elements * problem.operation.destination.size()};
}

std::vector<rated_design> rank_designs(const copy_problem& problem, const device_traits& traits,
                                       i64 source, i64 destination) {
  std::vector<rated_design> ranked;
  if (!fits_one_launch(problem.axes, traits)) return ranked;
  rate_designs({problem, problem.axes, source, destination}, traits, cost_of(problem, traits),
               [&](const auto& design, const auto& terms, double estimate) {
                 ranked.push_back({design, terms, estimate});
               });
  std::ranges::stable_sort(ranked, {}, &rated_design::cost);
  return ranked;
}

tableless_plan::tableless_plan(tableless_copy copy, const device_traits& traits,
                               const launch_cost& cost)
    : copy_{std::move(copy)},
      design_{cheapest_design(copy_, traits, cost, cost_)},
      launch_{encode()} {}

tableless_plan::tableless_plan(tableless_copy copy, const tableless_design& design)
    : copy_{std::move(copy)}, design_{design}, launch_{encode()} {}

launch tableless_plan::encode() const {
  launch made = std::visit([&](const auto& design) { return design.encode(copy_); }, design_);
  made.may_start_early = true;
  return made;
}

bool tableless_plan::suits(i64 source, i64 destination) const {
  return ((source - copy_.source) | (destination - copy_.destination)) % SECTOR_BYTES == 0;
}

void tableless_plan::bind(i64 source, i64 destination, const coefficient& uniform,
                          launch_list& launches) const {
  auto& common = launches.emplace_back(launch_).arguments.as<tableless_args>();
  common.source_base += source - copy_.source;
  common.destination_base += destination - copy_.destination;
  bind_uniform(common.element, uniform);
}

std::string tableless_plan::describe() const {
  return fmt::format(
      "{}  launch: {} blocks of {} threads, with {} bytes of shared memory, {}\n",
      std::visit([&](const auto& design) { return design.describe(copy_); }, design_),
      launch_.blocks, launch_.threads, launch_.shared_bytes,
      cost_ == 0 ? "chosen by timing"
                 : fmt::format("at an estimated {:.2f} of a plain copy", 1 / cost_));
}

void bind_in_boxes(const copy_problem& problem, const device_traits& traits, i64 source,
                   i64 destination, const coefficient& uniform, launch_list& launches) {
  const dims order = innermost_first(problem, &copy_axis::destination_stride);
  for_each_box(extents_of(problem), largest_box(problem, traits), order, [&](const box& part) {
    copy_problem inside{problem.operation};
    for (int i = 0; i < part.extents.size(); ++i) {
      if (part.extents[i] > 1) inside.axes.emplace_back(problem.axes[i]).extent = part.extents[i];
    }
    const i64 from = source + offset_of(problem, part.origin, &copy_axis::source_stride);
    const i64 to = destination + offset_of(problem, part.origin, &copy_axis::destination_stride);
    const i64 channel = offset_of(problem, part.origin, &copy_axis::channel_stride);
    tableless_plan{{problem, inside.axes, from, to, channel}, traits, cost_of(inside, traits)}.bind(
        from, to, uniform, launches);
  });
}

}  // namespace restride::detail::gpu
