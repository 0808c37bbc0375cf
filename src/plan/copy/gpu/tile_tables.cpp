#include "plan/copy/gpu/tile_tables.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "plan/profile/gpu.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;

constexpr u32 all_edges = (1 << EDGE_KINDS) - 1;

// One axis of a tile, with all that a step along it changes.
struct tile_axis {
  i64 extent;
  std::array<i64, EDGE_KINDS> extent_at_edge;
  i64 source_stride;
  i64 destination_stride;
  i64 channel_stride;
  staged_place step{};
};

// The first element of a run.
struct run_start {
  i64 source = 0;
  i64 destination = 0;
  i64 channel = 0;
  staged_place place{};
  u32 live_edges = all_edges;
};

// From the lowest byte that these axes reach in a source run to their index zero. Counting each
// side's part from there keeps both from being negative.
i32 backward_reach(const std::vector<tile_axis>& axes) {
  i64 bytes = 0;
  for (const tile_axis& axis : axes) bytes += std::max(-axis.step.byte, 0) * (axis.extent - 1);
  return static_cast<i32>(bytes);
}

// Every combination of indices of `axes`, the first varying fastest.
std::vector<run_start> list_runs(const std::vector<tile_axis>& axes) {
  std::vector<run_start> runs{{.place = {.byte = backward_reach(axes)}}};
  for (const tile_axis& axis : axes) {
    const std::size_t inner = runs.size();
    runs.reserve(inner * axis.extent);
    for (i64 index = 1; index < axis.extent; ++index) {
      u32 live = 0;
      for (int edge = 0; edge < EDGE_KINDS; ++edge) {
        if (index < axis.extent_at_edge[edge]) live |= 1U << edge;
      }
      for (std::size_t i = 0; i < inner; ++i) {
        const run_start& from = runs[runs.size() - inner];
        runs.push_back(
            {from.source + axis.source_stride, from.destination + axis.destination_stride,
             from.channel + axis.channel_stride, from.place + axis.step, from.live_edges & live});
      }
    }
  }
  return runs;
}

// The same for one quantity, which `step_of` an axis changes.
template <class Value, class Step>
std::vector<Value> list_columns(const std::vector<tile_axis>& axes, Value first, Step step_of) {
  i64 count = 1;
  for (const tile_axis& axis : axes) count *= axis.extent;
  std::vector<Value> columns(count, first);
  i64 inner = 1;
  for (const tile_axis& axis : axes) {
    const Value step = step_of(axis);
    for (i64 i = inner; i < inner * axis.extent; ++i) columns[i] = columns[i - inner] + step;
    inner *= axis.extent;
  }
  return columns;
}

// At least the highest remainder, modulo `period`, of the bytes of a run that these axes reach.
i64 highest_remainder(const std::vector<tile_axis>& axes, i64 period) {
  i64 reach = 0;
  i64 divisor = period;
  for (const tile_axis& axis : axes) {
    reach += std::abs(axis.step.byte) * (axis.extent - 1);
    divisor = std::gcd(divisor, axis.step.byte);
  }
  return std::min(reach, period - divisor);
}

class table_builder {
 public:
  table_builder(const tiling_problem& tiling, const tile_extents& extents,
                const tile_geometry& geometry, int threads)
      : tiling_{tiling},
        geometry_{geometry},
        threads_{threads},
        lanes_{VECTOR_BYTES / tiling.destination_size},
        shape_{.element_size = static_cast<i32>(tiling.source_size),
               .windows_per_run = static_cast<i32>(geometry.source.slots_per_run),
               .bytes = static_cast<i32>(geometry.staged_bytes),
               .loads_directly = geometry.loads_directly} {
    describe_axes(extents);
    source_runs_ = list_runs(across_runs_);
    // Of a borrowed index, only the first runs and columns are needed.
    std::erase_if(source_runs_,
                  [&](const run_start& run) { return run.place.inner_run >= shape_.inner_runs; });
    rows_ = list_runs(across_rows_);
    columns_ = list_columns(along_rows_, staged_place{.byte = backward_reach(along_rows_)},
                            [](const tile_axis& axis) { return axis.step; });
    columns_.resize(geometry.destination.run_bytes / tiling.destination_size);
  }

  [[nodiscard]] tile_tables build() {
    tile_tables tables;
    const bank_padding padding = spread_over_banks();
    tables.padding = padding;
    tables.swizzles = rotates_;
    tables.staging_bytes = round_up(padding.bytes, VECTOR_BYTES);
    for (int edge = 0; edge < EDGE_KINDS; ++edge) tables.edges.push_back(limits_at(edge));

    const i64 lowest_byte = -backward_reach(along_runs_);
    tables.run_origin = lowest_byte;
    tables.source_runs =
        encode_runs(source_runs_, padding, geometry_.source, MAX_LOADS_IN_FLIGHT * threads_,
                    [&](const run_start& run) { return run.source + lowest_byte; });
    tables.destination_runs = encode_runs(rows_, padding, geometry_.destination, 2 * threads_,
                                          [](const run_start& run) { return run.destination; });
    tables.smem_offsets =
        tabulate_lanes([&](i64 column) { return padding.smem_offset_of(columns_[column]); });
    if (!tiling_.problem.channels.empty()) tabulate_channels(tables);
    return tables;
  }

 private:
  bank_padding spread_over_banks() {
    bank_padding padding =
        choose_padding(shape_, window_periods(), sample_stagings(), sample_gathers());
    if (!geometry_.loads_directly ||
        tiling_.source_size + tiling_.destination_size > WIDEST_SWIZZLED_PAIR)
      return padding;
    rotates_ = true;
    const double rotated = gather_conflicts(shape_, padding, sample_gathers());
    rotates_ = (padding.conflicts - rotated) * static_cast<double>(lanes_) >=
               tuning::passes_worth_swizzling;
    if (rotates_) padding.conflicts = rotated;
    return padding;
  }

  // Shared memory holds the source's runs one after another, each as it lies in memory.
  void describe_axes(const tile_extents& extents) {
    std::vector<tile_axis> axes;
    for (int index = 0; index < std::ssize(extents); ++index) {
      const copy_axis& whole = tiling_.problem.axes[index];
      const i64 extent = extents[index] + (geometry_.borrows_along(index) ? 1 : 0);
      tile_axis& axis = axes.emplace_back(tile_axis{
          extent, {}, whole.source_stride, whole.destination_stride, whole.channel_stride});
      const int bit = edge_bit(tiling_.problem, extents, geometry_, index);
      const i64 last_extent = geometry_.cut(tiling_.problem, extents, index).last_extent;
      if (index == geometry_.overlap_axis) overlap_edge_ = bit;
      for (int edge = 0; edge < EDGE_KINDS; ++edge) {
        axis.extent_at_edge[edge] = (edge & bit) != 0 ? last_extent : extent;
      }
    }

    const auto run_order = std::span{tiling_.source_order}.first(geometry_.source.run_axes);
    run_packer packer{geometry_.run_room};
    for (int index = 0; index < std::ssize(axes); ++index) {
      tile_axis& axis = axes[index];
      if (axis.extent == 1) continue;
      const bool is_along_rows = index < geometry_.destination.run_axes;
      if (std::ranges::find(run_order, index) != run_order.end()) {
        axis.step.byte = static_cast<i32>(axis.source_stride);
        along_runs_.push_back(axis);
      } else if (axis.source_stride != 0) {
        const bool borrows = geometry_.borrows_along(index);
        i32& runs = is_along_rows ? shape_.inner_runs : shape_.outer_runs;
        (is_along_rows ? axis.step.inner_run : axis.step.outer_run) = runs;
        runs = static_cast<i32>(runs * extents[index] + (borrows ? geometry_.borrowed_runs : 0));
        if (geometry_.loads_directly) {
          axis.step.run_start =
              static_cast<i32>(packer.add(tiling_.problem.axes[index], extents[index], borrows));
        }
      }
      (is_along_rows ? along_rows_ : across_rows_).push_back(axis);
    }
    // Runs are loaded in address order.
    for (const int index : std::span{tiling_.source_order}.subspan(run_order.size())) {
      if (axes[index].extent > 1) across_runs_.push_back(axes[index]);
    }
  }

  // Padding within a run keeps an offset the sum of a row's and a column's only if the two parts of
  // an element's byte never carry into the next period.
  [[nodiscard]] std::vector<i64> window_periods() const {
    // A skew would move elements across the paddings.
    if (geometry_.loads_directly) return {0};
    std::vector<i64> periods;
    const auto consider = [&](i64 bytes) {
      const bool never_carries =
          highest_remainder(along_rows_, bytes) + highest_remainder(across_rows_, bytes) < bytes;
      const i64 windows = bytes / VECTOR_BYTES;
      if (never_carries && windows >= 2 && windows < shape_.windows_per_run &&
          std::ranges::find(periods, windows) == periods.end()) {
        periods.push_back(windows);
      }
    };
    consider(128);
    for (const tile_axis& axis : along_runs_) {
      const i64 shortest = std::lcm(i64{VECTOR_BYTES}, axis.source_stride);
      for (i64 bytes = shortest; bytes <= std::max<i64>(shortest, 512); bytes *= 2) {
        if (periods.size() < 5) consider(bytes);
      }
    }
    periods.push_back(0);
    return periods;
  }

  [[nodiscard]] edge_limits limits_at(int edge) const {
    const i64 origin = backward_reach(along_runs_);
    byte_range live{origin, origin + tiling_.source_size};
    for (const tile_axis& axis : along_runs_) {
      const i64 distance = axis.source_stride * (axis.extent_at_edge[edge] - 1);
      (distance < 0 ? live.begin : live.end) += distance;
    }
    edge_limits limits{};
    limits.first_byte = static_cast<u32>(live.begin);
    limits.run_bytes = static_cast<u32>(live.end - live.begin);
    limits.source_begin = live.begin / VECTOR_BYTES * VECTOR_BYTES - origin;
    limits.source_end = round_up(live.end, VECTOR_BYTES) - origin;
    for (const tile_axis& axis : across_runs_) {
      const i64 distance = axis.source_stride * (axis.extent_at_edge[edge] - 1);
      (distance < 0 ? limits.source_begin : limits.source_end) += distance;
    }
    limits.row_bytes = static_cast<u32>(tiling_.destination_size);
    for (const tile_axis& axis : along_rows_) limits.row_bytes *= axis.extent_at_edge[edge];
    if (overlap_edge_ != 0 && (edge & overlap_edge_) == 0) {
      limits.row_bytes -=
          std::max<i64>(geometry_.overlap, 1) * along_rows_.back().destination_stride;
      limits.tail_mask = SECTOR_BYTES - 1;
    }
    return limits;
  }

  template <class Offset>
  static std::vector<u64> encode_runs(const std::vector<run_start>& runs,
                                      const bank_padding& padding, const tile_side& side,
                                      i64 spare_slots, Offset offset_of) {
    std::vector<u64> entries(runs.size() + divide_up(spare_slots, side.slots_per_run));
    std::ranges::transform(runs, entries.begin(), [&](const run_start& run) {
      return static_cast<u64>(offset_of(run)) << RUN_OFFSET_SHIFT |
             u64{run.live_edges} << RUN_EDGES_SHIFT | padding.smem_offset_of(run.place);
    });
    return entries;
  }

  // The column that a lane of a slot reads. One that lies outside its row reads the nearest.
  [[nodiscard]] i64 column_of(i64 slot, i64 lane) const {
    const i64 lead = geometry_.destination.is_unaligned() ? 1 : 0;
    if (rotates_) lane = (lane + slot / SLOTS_PER_SWIZZLE_STEP * lanes_ / 4) & (lanes_ - 1);
    return std::clamp<i64>((slot - lead) * lanes_ + lane, 0, std::ssize(columns_) - 1);
  }

  // One or two warps stand for the whole tile, whose pattern repeats.
  [[nodiscard]] std::vector<staged_place> sample_stagings() const {
    std::vector<staged_place> places;
    for (i64 thread = 0; thread < WARP_SIZE; ++thread) {
      const i64 slot = thread % geometry_.source.slots;
      const auto byte = static_cast<i32>(slot % shape_.windows_per_run * VECTOR_BYTES);
      places.push_back(source_runs_[slot / shape_.windows_per_run].place + staged_place{byte});
    }
    return places;
  }

  [[nodiscard]] std::vector<staged_place> sample_gathers() const {
    const i64 per_row = geometry_.destination.slots_per_run;
    const i64 storing = threads_ / WARP_SIZE * geometry_.destination.storing_threads_per_warp();
    const i64 slots = std::min(per_row * std::ssize(rows_), std::max(storing, per_row));
    std::vector<staged_place> places;
    for (const auto& [first, lane] :
         {std::pair<i64, i64>{0, 0},
          {slots / WARP_SIZE / 2 * geometry_.destination.storing_threads_per_warp(), lanes_ - 1}}) {
      for (i64 thread = 0; thread < WARP_SIZE; ++thread) {
        const i64 slot = (first + thread) % slots;
        places.push_back(rows_[slot / per_row].place + columns_[column_of(slot % per_row, lane)]);
      }
    }
    return places;
  }

  // One number for each lane of each slot of a row, in the order that `read_lane_table` reads them.
  template <class Number>
  [[nodiscard]] std::vector<u16> tabulate_lanes(Number number) const {
    const i64 slots = geometry_.destination.slots_per_run;
    const i64 together = std::min<i64>(lanes_, 8);
    std::vector<u16> table(slots * lanes_);
    u16* out = table.data();
    for (i64 part = 0; part < lanes_; part += together) {
      for (i64 slot = 0; slot < slots; ++slot) {
        for (i64 lane = part; lane < part + together; ++lane) {
          *out++ = static_cast<u16>(number(column_of(slot, lane)));
        }
      }
    }
    return table;
  }

  void tabulate_channels(tile_tables& tables) const {
    for (const run_start& row : rows_) tables.row_channels.push_back(static_cast<u16>(row.channel));
    tables.row_channels.resize(tables.destination_runs.size());

    const std::vector<i64> channels = list_columns(
        along_rows_, i64{0}, [](const tile_axis& axis) { return axis.channel_stride; });
    for (i64 column = 0; column < std::ssize(columns_); ++column) {
      if (channels[column] == channels[column & -lanes_]) continue;
      tables.channels = tabulate_lanes([&](i64 any) { return channels[any]; });
      return;
    }
    for (i64 slot = 0; slot < geometry_.destination.slots_per_run; ++slot) {
      tables.channels.push_back(static_cast<u16>(channels[column_of(slot, 0)]));
    }
  }

  const tiling_problem& tiling_;
  const tile_geometry& geometry_;
  i64 threads_;
  i64 lanes_;
  staging_shape shape_;
  int overlap_edge_ = 0;
  bool rotates_ = false;
  // Runs are the source's, and rows the destination's.
  std::vector<tile_axis> along_runs_, across_runs_;
  std::vector<tile_axis> along_rows_, across_rows_;
  std::vector<run_start> source_runs_, rows_;
  std::vector<staged_place> columns_;
};

}  // namespace

std::uint8_t edge_bit(const copy_problem& problem, const tile_extents& extents,
                      const tile_geometry& geometry, int axis) {
  const auto is_ragged = [&](int i) {
    return i == geometry.overlap_axis ||
           geometry.cut(problem, extents, i).last_extent != extents[i];
  };
  if (!is_ragged(axis)) return 0;
  for (int earlier = 0; earlier < axis; ++earlier) {
    if (is_ragged(earlier)) return 2;
  }
  return 1;
}

bool offsets_fit_tables(const copy_problem& problem, const tile_extents& extents,
                        const tile_geometry& geometry) {
  constexpr i64 limit = i64{1} << (62 - RUN_OFFSET_SHIFT);
  i64 source = 0;
  i64 destination = 0;
  i64 channel = 0;
  for (int index = 0; index < std::ssize(extents); ++index) {
    const i64 steps = extents[index] - (geometry.borrows_along(index) ? 0 : 1);
    source += std::abs(problem.axes[index].source_stride) * steps;
    destination += problem.axes[index].destination_stride * steps;
    channel += problem.axes[index].channel_stride * steps;
  }
  return source < limit && destination < limit && channel <= 0xffff;
}

tile_tables build_tile_tables(const tiling_problem& tiling, const tile_extents& extents,
                              const tile_geometry& geometry, int threads) {
  return table_builder{tiling, extents, geometry, threads}.build();
}

}  // namespace restride::detail::gpu
