#include "backend/cpu/mapped/band.hpp"

#include <cstdlib>

namespace restride::detail::cpu {
namespace {

using i64 = std::int64_t;

void list_stretches(const band_axis& steps, band& found) {
  if (!has_margins(steps.source_rule))
    return found.stretches.push_back({0, found.count, found.first_step, 1});
  i64 count = found.count;
  if (steps.source_rule == index_rule::wrap) count = std::min(count, steps.reach);
  if (steps.source_rule == index_rule::reflect)
    count = std::clamp<i64>(2 * (steps.reach - 1), 1, count);
  for (i64 first = 0; first < count;) {
    const margin_run run = run_from(steps, found.first_step + first);
    const i64 end = std::min(run.end - found.first_step, count);
    if (run.source_index < 0 && end - first == found.count) return;
    found.stretches.push_back({first, end - first, run.source_index, run.step});
    first = end;
  }
}

}  // namespace

void locate(const band_job& job, i64 number, band& found) {
  const band_plan& plan = job.plan;
  found.sources.resize(plan.sources.size());
  for (std::size_t i = 0; i < plan.sources.size(); ++i)
    found.sources[i] = job.operands[plan.sources[i].operand].pointer() + plan.sources[i].shift;
  found.destination = job.operands[plan.destination.operand].pointer() + plan.destination.shift;
  found.channel = plan.first_channel;
  found.constant = plan.first_constant;

  const auto next_digit = [&](i64 base) {
    if (number < base) return std::exchange(number, 0);
    return std::exchange(number, number / base) % base;
  };
  bool reads = !plan.sources.empty();
  const auto move_along = [&](const band_axis& axis) {
    const axis_indices indices = follow(axis, next_digit(axis.extent), job.lists);
    reads = reads && indices.source >= 0;
    for (std::size_t i = 0; reads && i < plan.sources.size(); ++i)
      found.sources[i] += indices.source * axis.source_strides[i];
    found.destination += indices.destination * axis.destination_stride;
    found.channel += indices.destination * axis.channel_stride;
    found.constant += indices.destination * axis.constant_stride;
  };
  const auto others = plan.outer.begin() + plan.sharing_axes;
  std::for_each(plan.outer.begin(), others, move_along);
  const i64 steps = job.cell.band_steps;
  found.first_step = next_digit(divide_up(plan.steps.extent, steps)) * steps;
  std::for_each(others, plan.outer.end(), move_along);

  found.count = std::min(steps, plan.steps.extent - found.first_step);
  found.lists = {plan.steps.gathers() ? job.lists.source + found.first_step : nullptr,
                 plan.steps.scatters() ? job.lists.destination + found.first_step : nullptr};
  found.stretches.clear();
  if (reads) list_stretches(plan.steps, found);
}

i64 list_source_lines(const band_job& job, const band& of, std::vector<line_bundle>& bundles) {
  bundles.clear();
  i64 turns = 0;
  const auto add = [&](const std::byte* first, i64 bytes) {
    constexpr i64 turn_bytes = line_bundle::runs * line_bytes;
    const auto skew = static_cast<i64>(reinterpret_cast<std::uintptr_t>(first) % line_bytes);
    line_bundle& bundle = bundles.emplace_back();
    for (int i = 0; i < line_bundle::runs; ++i)
      bundle.first[i] = first + std::min(i * line_bytes, bytes - 1);
    bundle.stride = turn_bytes;
    bundle.end = round_up(skew + bytes, turn_bytes);
    turns += bundle.end / turn_bytes;
  };
  const bool is_listed = job.plan.steps.gathers();
  for (const stretch& cells : of.stretches) {
    if (cells.source_index < 0 || cells.step == 0) continue;
    for (const prefetched_range& range : job.cell.prefetched) {
      const std::byte* const origin = of.sources[range.source] + range.begin;
      const i64 stride = job.plan.steps.source_strides[range.source];
      const i64 bytes = range.end - range.begin;
      if (range.joins_next_cell) {
        const i64 reach = (cells.count - 1) * cells.step * stride;
        add(origin + (cells.source_index * stride + std::min<i64>(reach, 0)),
            std::abs(reach) + bytes);
        continue;
      }
      for (i64 cell = 0; cell < cells.count; ++cell)
        add(origin + (is_listed ? of.lists.source[cell] : cells.source_index + cell * cells.step) *
                         stride,
            bytes);
    }
  }
  return turns;
}

}  // namespace restride::detail::cpu
