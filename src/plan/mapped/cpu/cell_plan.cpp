#include "plan/mapped/cpu/cell_plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <tuple>
#include "plan/profile/cpu.hpp"

namespace restride::detail::cpu {
namespace {

using i64 = std::int64_t;

using namespace tuning::cell_plan;

/// Elements of a cell that have one channel, and are consecutive on both sides.
struct element_run {
  i64 input;
  place at;
  i64 count;
};

class cell_lister {
 public:
  cell_lister(const band_plan& plan, host_lists lists)
      : plan_{plan}, lists_{lists}, source_indices_(plan.cell.size()) {
    if (!plan.cell.empty() && is_contiguous(plan.cell[0])) unlisted_axes_ = 1;
    visit(std::ssize(plan.cell) - 1, 0, {});
  }

  std::vector<element_run> runs;

 private:
  [[nodiscard]] bool is_contiguous(const band_axis& axis) const {
    return axis.is_plain() && axis.channel_stride == 0 &&
           axis.destination_stride == plan_.operation.destination.size() &&
           std::ranges::count(axis.source_strides, plan_.operation.source.size()) ==
               std::ssize(plan_.sources);
  }

  void add_run(i64 input, place at) {
    if (plan_.sources.empty() || std::ranges::count(source_indices_, -1) != 0) {
      input = std::ssize(plan_.sources);
    } else {
      for (std::size_t i = 0; i < plan_.cell.size(); ++i)
        at.source += source_indices_[i] * plan_.cell[i].source_strides[input];
    }
    runs.push_back({input, at, unlisted_axes_ == 0 ? 1 : plan_.cell[0].extent});
  }

  void visit(i64 level, i64 input, const place& at) {
    if (level < unlisted_axes_) return add_run(input, at);
    const band_axis& axis = plan_.cell[level];
    for (i64 i = 0, start = 0; i < axis.extent; ++i) {
      if (axis.source_rule == index_rule::joined &&
          i - start == plan_.sources[input].joined_extent) {
        start = i;
        ++input;
      }
      const axis_indices indices = follow(axis, i, lists_);
      source_indices_[level] = indices.source - start;
      visit(level - 1, input,
            at + place{0, indices.destination * axis.destination_stride,
                       indices.destination * axis.channel_stride});
    }
  }

  const band_plan& plan_;
  host_lists lists_;
  std::vector<i64> source_indices_;
  i64 unlisted_axes_ = 0;
};

void list_segments(const band_plan& plan, const std::vector<element_run>& runs, cell_plan& cell) {
  const i64 source_size = plan.operation.source.size();
  const i64 size = plan.operation.destination.size();
  // Steps that repeat are gathered only once, but their constants may differ.
  const bool gathers_constants = plan.operation.is_move() && plan.steps.constant_stride == 0;
  const bool mixes_channels =
      std::ranges::any_of(runs, [](const element_run& run) { return run.at.channel != 0; });
  cell.footprints.assign(plan.sources.size(),
                         {std::numeric_limits<i64>::max(), std::numeric_limits<i64>::min()});
  i64 packed = 0;
  for (const auto& [input, at, count] : runs) {
    if (input < std::ssize(plan.sources)) {
      append(cell.gather.segments, {input, at.source, packed * source_size, count * source_size});
      byte_range& range = cell.footprints[input];
      range = {std::min(range.begin, at.source),
               std::max(range.end, at.source + count * source_size)};
    } else {
      append((gathers_constants ? cell.gather : cell.overlay).segments,
             {input, packed * size, packed * size, count * size});
    }
    append(cell.write.segments, {0, packed * size, at.destination, count * size});
    if (mixes_channels) cell.channels.insert(cell.channels.end(), count, at.channel);
    packed += count;
  }
  for (byte_range& range : cell.footprints) {
    if (range.begin > range.end) range = {};
  }
}

void patch_gather(const band_plan& plan, const cell_plan& cell, i64 direction, recipe& gather) {
  const i64 bytes = plan.cell_source_bytes();
  std::vector<recipe_input> inputs;
  inputs.reserve(plan.sources.size() + 1);
  for (std::size_t i = 0; i < plan.sources.size(); ++i)
    inputs.push_back({direction * plan.steps.source_strides[i], cell.footprints[i]});
  inputs.push_back({bytes, {0, bytes}});
  add_patches(gather, inputs, bytes);
}

std::vector<prefetched_range> ranges_to_prefetch(const band_plan& plan, std::vector<segment> read) {
  std::ranges::sort(read, {}, [](const segment& next) { return std::tie(next.input, next.from); });
  std::vector<prefetched_range> ranges;
  for (const auto& [input, from, to, bytes] : read) {
    if (input == std::ssize(plan.sources)) break;
    if (ranges.empty() || ranges.back().source != input || from > ranges.back().end + line_bytes)
      ranges.push_back({{from, from}, input, false});
    prefetched_range& range = ranges.back();
    range.end = std::max(range.end, from + bytes);
    range.joins_next_cell = !plan.steps.gathers() && std::abs(plan.steps.source_strides[input]) <=
                                                         range.end - range.begin + line_bytes;
  }
  std::erase_if(ranges, [](const prefetched_range& range) {
    return !range.joins_next_cell && range.end - range.begin < shortest_prefetched_bytes;
  });
  return ranges;
}

weave_plan choose_weave(const band_plan& plan, const cell_plan& cell) {
  const i64 bytes = plan.cell_source_bytes();
  const std::vector<segment>& segments = cell.gather.segments;
  if (plan.has_constants || bytes < window_bytes) return {};
  i64 bits = window_bytes / 2;
  for (const segment& next : segments)
    bits |= next.bytes | (next.from - cell.footprints[next.input].begin);
  const i64 unit = lowest_bit(bits);
  const i64 moves = cell.gather.period == 0 ? std::ssize(segments)
                                            : std::ssize(cell.gather.windows) / cell.gather.period;
  const auto pays = [&](i64 transposed_bytes) {
    return moves * transposed_bytes_per_move > transposed_bytes;
  };
  if (!plan.steps.gathers() &&
      std::ranges::count(plan.steps.source_strides, unit) == std::ssize(plan.sources)) {
    return {pays(bytes) ? unit : 0};
  }
  const i64 span = cell.footprints[0].end - cell.footprints[0].begin;
  if (plan.sources.size() > 1 || span < window_bytes || !pays(bytes + span)) return {};
  return {unit, span / unit};
}

i64 band_steps_of(const band_plan& plan, const cell_plan& cell) {
  const i64 cell_bytes = plan.cell_elements * wider_size(plan.operation);
  const recipe& gather = cell.gather;
  i64 multiple = std::max<i64>(2 * gather.period, 1);
  i64 setups = gather.period == 0 ? std::ssize(gather.segments)
                                  : divide_up(std::ssize(gather.patches), gather.period);
  if (const auto [unit, planes] = cell.weave; unit != 0) {
    multiple = (planes == 0 ? source_plane_bytes : split_plane_bytes) / unit;
    setups = 0;
  }
  setups = std::max(setups, std::ssize(cell.write.segments));
  i64 steps =
      divide_up(std::clamp(setups * bytes_per_setup, band_bytes, largest_band_bytes), cell_bytes);
  if (plan.sharing_axes != 0) {
    const i64 shared_steps = shared_source_bytes / std::abs(plan.steps.source_strides[0]);
    steps = std::min(steps, std::max(shared_steps, fewest_shared_steps));
  }
  // Where it costs little, bands are whole lines.
  if (steps >= 4 * line_bytes) multiple = std::max(multiple, line_bytes);
  const i64 bands = std::max<i64>(1, (plan.steps.extent + steps / 2) / steps);
  return std::min(plan.steps.extent, round_up(divide_up(plan.steps.extent, bands), multiple));
}

}  // namespace

cell_plan plan_cell(const band_plan& plan, host_lists lists) {
  std::vector<element_run> runs = cell_lister{plan, lists}.runs;
  // A scatter that fills its axis thus becomes a gather.
  if (std::ranges::any_of(plan.cell, &band_axis::scatters) && !plan.has_constants) {
    std::ranges::sort(runs, {}, [](const element_run& run) { return run.at.destination; });
  }
  cell_plan cell;
  list_segments(plan, runs, cell);
  const bool reflects = plan.steps.source_rule == index_rule::reflect;
  if (reflects) cell.gather_backwards = cell.gather;
  if (plan.cell_count >= fewest_vector_cells && !plan.sources.empty()) {
    if (!plan.steps.gathers()) patch_gather(plan, cell, 1, cell.gather);
    if (reflects) patch_gather(plan, cell, -1, cell.gather_backwards);
    cell.weave = choose_weave(plan, cell);
  }
  if (plan.prefetches) cell.prefetched = ranges_to_prefetch(plan, cell.gather.segments);
  cell.band_steps = band_steps_of(plan, cell);
  const i64 bytes = plan.cell_destination_bytes();
  cell.is_band_contiguous = cell.write.is_one_segment_of(bytes) && !plan.steps.scatters() &&
                            plan.steps.destination_stride == bytes;
  return cell;
}

}  // namespace restride::detail::cpu
