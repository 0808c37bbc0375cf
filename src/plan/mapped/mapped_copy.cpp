#include "plan/mapped/mapped_copy.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <utility>

#include "plan/common/simplify.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail {
namespace {

using i64 = std::int64_t;

constexpr i64 endless = std::numeric_limits<i64>::max();

void drop_sources(mapped_copy& copy) {
  copy.sources.clear();
  for (mapped_axis& axis : copy.axes) axis.source_rule = index_rule::same;
}

void straighten_margins(mapped_copy& copy, int at) {
  mapped_axis& axis = copy.axes[at];
  const margin_run run = run_from(axis, 0);
  if (run.end < axis.extent) return;
  if (run.source_index < 0) return drop_sources(copy);
  mapped_source& source = copy.sources[0];
  source.shift += run.source_index * source.strides[at];
  source.strides[at] *= run.step;
  axis.source_rule = index_rule::same;
}

void slice_join(mapped_copy& copy, int at, i64 begin, i64 end) {
  i64 start = 0;
  for (mapped_source& source : copy.sources) {
    const i64 skipped = std::clamp<i64>(begin - start, 0, source.joined_extent);
    const i64 last = std::clamp<i64>(end - start, 0, source.joined_extent);
    start += source.joined_extent;
    source.shift += skipped * source.strides[at];
    source.joined_extent = last - skipped;
  }
  std::erase_if(copy.sources, [](const mapped_source& next) { return next.joined_extent == 0; });
  if (copy.sources.size() == 1) copy.axes[at].source_rule = index_rule::same;
}

void slice_destinations(mapped_copy& copy, int at, i64 begin, i64 end) {
  std::vector<mapped_operand>& all = copy.joined_destinations;
  all = {all.begin() + begin, all.begin() + end};
  all[0].shift = copy.destination.shift;
  copy.destination = all[0];
  if (all.size() > 1) return;
  all.clear();
  copy.axes[at].destination_rule = index_rule::same;
}

template <class Test>
int first_axis(const mapped_copy& copy, const Test& test) {
  const auto found = std::ranges::find_if(copy.axes, test);
  return found == copy.axes.end() ? -1 : static_cast<int>(found - copy.axes.begin());
}

void add_pair_axis(mapped_copy& copy) {
  mapped_axis parts;
  parts.extent = 2;
  parts.destination_stride = copy.operation.destination.size();
  copy.axes.push_back(parts);
  for (mapped_source& source : copy.sources) source.strides.push_back(copy.operation.source.size());
}

/// `given` is the sources' axis, or -1 for the new one of a stack.
void add_axis(mapped_copy& copy, mapped_axis axis, std::span<const any_const_view> sources,
              int given) {
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const i64 extent = given < 0 ? 1 : sources[i].extent(given);
    copy.sources[i].strides.push_back(extent > 1 ? sources[i].stride(given) : 0);
    if (axis.source_rule == index_rule::joined) copy.sources[i].joined_extent = extent;
  }
  if (has_margins(axis.source_rule) || axis.gathers()) axis.reach = sources[0].extent(given);
  if (axis.scatters()) axis.destination_reach = axis.extent;
  if (axis.has_list()) axis.extent = copy.lists.length;
  copy.axes.push_back(axis);
}

}  // namespace

i64 mapped_copy::element_count() const {
  i64 count = 1;
  for (const mapped_axis& axis : axes) count *= axis.extent;
  return count;
}

int mapped_copy::axis_with(index_rule source_rule) const {
  return first_axis(*this,
                    [&](const mapped_axis& axis) { return axis.source_rule == source_rule; });
}

int mapped_copy::list_axis() const {
  return first_axis(*this, &mapped_axis::has_list);
}

int mapped_copy::destinations_axis() const {
  return first_axis(
      *this, [](const mapped_axis& axis) { return axis.destination_rule == index_rule::joined; });
}

void mapped_copy::join_arrays(int place, std::span<const mapped_operand> its_sources,
                              std::vector<mapped_operand> destinations, i64 spacing) {
  mapped_axis across{{}, std::max(std::ssize(its_sources), std::ssize(destinations)), 0, spacing};
  mapped_source layout = sources[0];
  layout.strides.insert(layout.strides.begin() + place, its_sources.empty() ? spacing : 0);
  layout.joined_extent = 1;
  sources.assign(std::max<std::size_t>(its_sources.size(), 1), layout);
  for (std::size_t i = 0; i < its_sources.size(); ++i) {
    static_cast<mapped_operand&>(sources[i]) = its_sources[i];
    sources[i].shift = layout.shift;
    across.source_rule = index_rule::joined;
  }
  i64 differences = alignment_period;
  for (const mapped_operand& next : destinations) {
    differences |= next.alignment - destination.alignment;
    across.destination_rule = index_rule::joined;
    across.destination_stride = lowest_bit(differences);
  }
  joined_destinations = std::move(destinations);
  axes.insert(axes.begin() + place, across);
}

byte_range mapped_copy::footprint(const mapped_source& source) const {
  byte_range range{0, operation.source.size()};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const mapped_axis& axis = axes[i];
    const i64 extent = axis.source_rule == index_rule::joined            ? source.joined_extent
                       : has_margins(axis.source_rule) || axis.gathers() ? axis.reach
                                                                         : axis.extent;
    if (extent == 0) return {};
    const i64 span = (extent - 1) * source.strides[i];
    (span < 0 ? range.begin : range.end) += span;
  }
  return range;
}

std::vector<i64> mapped_copy::destination_offsets(const bindings& run) const {
  std::vector<i64> offsets;
  offsets.reserve(joined_destinations.size());
  for (const mapped_operand& next : joined_destinations)
    offsets.push_back(run.operands[next.operand] - run.operands[destination.operand]);
  return offsets;
}

mapped_operand operand_of(int operand, const any_const_view& array, const any_const_view& first) {
  const bool is_apart =
      array.size() != 0 &&
      (first.size() == 0 ? array.device().kind() == device_kind::opencl
                         : buffer_of(memory_of(array)) != buffer_of(memory_of(first)));
  return {operand, first_element(array).alignment(), 0, is_apart ? operand : 0};
}

mapped_copy map_copy(std::span<const any_const_view> sources, const any_const_view& destination,
                     std::span<const index_map> maps, const copy_options& options,
                     constant_layout constants, const index_lists& lists) {
  const dtype from = (sources.empty() ? destination : sources[0]).dtype();
  mapped_copy copy{.operation = operation_for(from, destination.dtype(), options),
                   .destination = {0, first_element(destination).alignment()},
                   .lists = lists,
                   .constants = constants,
                   .scales_vary = options.scale.size() > 1 || options.bias.size() > 1};
  for (const any_const_view& source : sources)
    copy.sources.push_back(
        {operand_of(static_cast<int>(copy.sources.size()) + 1, source, sources[0])});
  if (needs_channel_table(from, options))
    copy.shared_channels = std::make_shared<std::vector<i64>>(channel_table(from, options));
  copy.in_pairs = from.is_complex() && !copy.operation.is_move();
  if (copy.in_pairs) add_pair_axis(copy);

  std::vector<int> order(destination.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int axis) {
    return destination.extent(axis) > 1 ? std::abs(destination.stride(axis)) : endless;
  });
  const int channel_axis =
      copy.scales_vary || constants.vary
          ? static_cast<int>(modulo(options.channel_axis.value_or(0), destination.rank()))
          : -1;
  const bool stacks = !sources.empty() && sources[0].rank() < destination.rank();
  const auto new_axis =
      stacks ? std::ranges::find(maps, index_rule::joined, &index_map::source_rule) - maps.begin()
             : max_rank;
  for (const int axis : order) {
    const i64 extent = destination.extent(axis);
    if (extent == 1 && maps[axis].is_plain()) continue;
    add_axis(
        copy,
        {maps[axis], extent, 0, extent > 1 ? destination.stride(axis) : 0, axis == channel_axis},
        sources,
        axis == new_axis  ? -1
        : axis > new_axis ? axis - 1
                          : axis);
  }
  for (int axis = 0; axis < std::ssize(copy.axes); ++axis) {
    const mapped_axis next = copy.axes[axis];
    if (!next.is_plain()) copy = slice_of(std::move(copy), axis, 0, next.extent);
  }
  return copy;
}

std::optional<mapped_copy> as_mapped(const placed_copy& copy) {
  const copy_problem& problem = copy.problem;
  if (problem.only_channel != 0) return std::nullopt;
  mapped_copy mapped{.operation = problem.operation,
                     .sources = {{{0, copy.source_alignment, problem.source_shift}}},
                     .destination = {1, copy.destination_alignment, problem.destination_shift},
                     .shared_channels = std::make_shared<std::vector<i64>>(problem.channels),
                     .scales_vary = !problem.channels.empty()};
  for (const copy_axis& axis : problem.axes) {
    const bool has_channels = axis.channel_stride != 0;
    if (has_channels && axis.extent != std::ssize(problem.channels)) return std::nullopt;
    mapped.axes.push_back({{}, axis.extent, 0, axis.destination_stride, has_channels});
    mapped.sources[0].strides.push_back(axis.source_stride);
  }
  return mapped;
}

margin_run run_from(const mapped_axis& axis, i64 index) {
  const i64 from = index - axis.before;
  const i64 last = axis.reach - 1;
  if (axis.source_rule != index_rule::constant && last == 0) return {endless, 0, 0};
  if (axis.source_rule == index_rule::wrap) {
    const i64 phase = modulo(from, axis.reach);
    return {index + axis.reach - phase, phase, 1};
  }
  if (axis.source_rule == index_rule::reflect) {
    const i64 phase = modulo(from, 2 * last);
    if (phase <= last) return {index + axis.reach - phase, phase, 1};
    return {index + 2 * last - phase, 2 * last - phase, -1};
  }
  if (from >= 0 && from <= last) return {axis.before + axis.reach, from, 1};
  const i64 end = from < 0 ? axis.before : endless;
  return {end, axis.source_rule == index_rule::constant ? -1 : std::clamp<i64>(from, 0, last), 0};
}

mapped_copy slice_of(mapped_copy whole, int axis, i64 begin, i64 end) {
  mapped_axis& cut = whole.axes[axis];
  cut.extent = end - begin;
  if (cut.scatters()) {
    whole.lists.destination.shift += begin * whole.lists.destination.stride;
  } else if (cut.writes_in_order()) {
    whole.destination.shift += begin * cut.destination_stride;
    if (cut.has_channels) whole.first_channel += begin;
  } else {
    slice_destinations(whole, axis, begin, end);
  }
  if (has_margins(cut.source_rule)) {
    cut.before -= begin;
    straighten_margins(whole, axis);
  } else if (cut.source_rule == index_rule::joined) {
    slice_join(whole, axis, begin, end);
  } else if (cut.gathers()) {
    whole.lists.source.shift += begin * whole.lists.source.stride;
  } else {
    for (mapped_source& source : whole.sources) source.shift += begin * source.strides[axis];
  }
  return whole;
}

}  // namespace restride::detail
