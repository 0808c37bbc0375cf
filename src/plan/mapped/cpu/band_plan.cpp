#include "plan/mapped/cpu/band_plan.hpp"

#include <cstdlib>
#include <utility>

#include "plan/common/simplify.hpp"
#include "plan/profile/cpu.hpp"

namespace restride::detail::cpu {
namespace {

using i64 = std::int64_t;
using axis_list = std::vector<band_axis>;

using namespace tuning::band_plan;

bool continues(const band_axis& inner, const band_axis& outer) {
  const auto follows = [&](i64 inner_stride, i64 outer_stride) {
    i64 next = 0;
    return !__builtin_mul_overflow(inner_stride, inner.extent, &next) && next == outer_stride;
  };
  return inner.is_plain() && outer.is_plain() &&
         follows(inner.destination_stride, outer.destination_stride) &&
         follows(inner.channel_stride, outer.channel_stride) &&
         follows(inner.constant_stride, outer.constant_stride) &&
         std::ranges::equal(inner.source_strides, outer.source_strides, follows);
}

band_axis even_axis(const band_plan& plan, i64 extent, i64 stride) {
  return {{{}, extent, 0, stride},
          std::vector<i64>(plan.sources.size(), stride),
          0,
          plan.has_constants ? stride : 0};
}

axis_list merged_axes(const mapped_copy& part, band_plan& plan) {
  const i64 size = plan.operation.destination.size();
  const i64 per_channel = part.constants.vary ? size * (part.in_pairs ? 2 : 1) : 0;
  plan.first_constant = part.first_channel * per_channel;
  axis_list axes;
  if (size > largest_element_bytes) {
    axes.push_back(even_axis(plan, size, 1));
    plan.operation = move_of(1);
  }
  for (int i = 0; i < std::ssize(part.axes); ++i) {
    band_axis axis{part.axes[i], {}, plan.operation.is_move() ? 0 : channel_stride(part, i)};
    if (axis.extent == 1 && axis.is_plain()) continue;
    for (const mapped_source& source : part.sources)
      axis.source_strides.push_back(source.strides[i]);
    if (plan.has_constants)
      axis.constant_stride = part.in_pairs && i == 0 ? size : axis.has_channels ? per_channel : 0;
    if (!axes.empty() && continues(axes.back(), axis)) {
      axes.back().extent *= axis.extent;
    } else {
      axes.push_back(std::move(axis));
    }
  }
  return axes;
}

/// `is_one_run` says whether the cell would be contiguous in the source, with `axis` in it.
bool belongs_in_cell(const band_plan& plan, const band_axis& axis, bool is_one_run) {
  const i64 cell_bytes = plan.cell_elements * wider_size(plan.operation);
  const i64 bytes = cell_bytes * axis.extent;
  const i64 cells_left = plan.cell_count / axis.extent;
  if (bytes > largest_cell_bytes || cells_left == 1) return false;
  if (axis.has_list()) {
    return cells_left >= fewest_listed_cells && (bytes < long_band_bytes || cell_bytes < 8);
  }
  return bytes < long_band_bytes || is_one_run || has_margins(axis.source_rule);
}

void deal_axes(band_plan& plan, axis_list axes) {
  const auto joined = std::ranges::find(axes, index_rule::joined, &band_axis::source_rule);
  auto next = axes.begin();
  for (bool is_one_run = true; next != axes.end(); ++next) {
    is_one_run = is_one_run && next->source_rule == index_rule::same &&
                 (plan.sources.empty() || next->source_strides[0] == plan.cell_source_bytes());
    if ((joined == axes.end() || next > joined) && !belongs_in_cell(plan, *next, is_one_run)) break;
    plan.cell.push_back(*next);
    plan.cell_elements *= next->extent;
    plan.cell_count /= next->extent;
  }
  plan.steps = next == axes.end() ? even_axis(plan, 1, 0) : *next++;
  plan.outer.assign(next, axes.end());
  if (plan.sources.empty()) return;
  const auto others = std::ranges::stable_partition(plan.outer, [&](const band_axis& axis) {
    const i64 stride = std::abs(axis.source_strides[0]);
    return stride != 0 && stride < std::min(std::abs(plan.steps.source_strides[0]), line_bytes);
  });
  plan.sharing_axes = others.begin() - plan.outer.begin();
}

}  // namespace

i64 entries_per_channel(const mapped_copy& copy) {
  if (!copy.scales_vary) return 0;
  return copy.in_pairs ? 2 : 1;
}

i64 channel_stride(const mapped_copy& copy, int axis) {
  if (copy.channels().empty()) return 0;
  if (copy.in_pairs && axis == 0) return 1;
  return copy.axes[axis].has_channels ? entries_per_channel(copy) : 0;
}

band_plan plan_bands(const mapped_copy& part, const cpu_traits& traits) {
  band_plan plan;
  const i64 size = part.operation.destination.size();
  plan.operation = part.sources.empty() ? move_of(size) : part.operation;
  plan.sources = part.sources;
  plan.destination = part.destination;
  plan.first_channel = part.first_channel * entries_per_channel(part);
  plan.has_constants = part.sources.empty() || part.axis_with(index_rule::constant) >= 0;
  plan.streams = part.element_count() * size >= traits.streaming_bytes;
  plan.prefetches = !part.sources.empty() &&
                    part.element_count() * part.operation.source.size() >= traits.prefetching_bytes;
  axis_list axes = merged_axes(part, plan);
  for (const band_axis& axis : axes) plan.cell_count *= axis.extent;
  deal_axes(plan, std::move(axes));
  return plan;
}

}  // namespace restride::detail::cpu
