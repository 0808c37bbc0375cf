#include "plan/gpu/tile_tables.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "kernels/types.hpp"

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
  i64 cell_stride = 0;  // In shared memory, before padding.
};

// The first element of a run.
struct run_start {
  i64 source = 0;
  i64 destination = 0;
  i64 channel = 0;
  i64 cell = 0;
  u32 live_edges = all_edges;
};

// A destination slot, before it is encoded. `column` counts elements from the start of its row.
struct row_slot {
  u32 row = 0;
  i32 column = 0;
  bool stores = false;
};

// Every combination of indices of `axes`, the first varying fastest.
std::vector<run_start> list_runs(const std::vector<tile_axis>& axes) {
  std::vector<run_start> runs(1);
  for (const tile_axis& axis : axes) {
    const std::size_t inner = runs.size();
    runs.reserve(inner * axis.extent);
    for (i64 index = 1; index < axis.extent; ++index) {
      u32 live = 0;
      for (int edge = 0; edge < EDGE_KINDS; ++edge) {
        if (index < axis.extent_at_edge[edge]) live |= 1U << edge;
      }
      for (std::size_t i = 0; i < inner; ++i) {
        const run_start& from = runs[i];
        runs.push_back({from.source + index * axis.source_stride,
                        from.destination + index * axis.destination_stride,
                        from.channel + index * axis.channel_stride,
                        from.cell + index * axis.cell_stride, from.live_edges & live});
      }
    }
  }
  return runs;
}

// The value of `stride` summed over every combination of indices of `axes`, then a vector's worth
// of copies of the last, so that a short slot needs no special case.
std::vector<i32> list_columns(const std::vector<tile_axis>& axes, i64 tile_axis::* stride) {
  i64 count = 1;
  for (const tile_axis& axis : axes) count *= axis.extent;
  std::vector<i32> columns(count + VECTOR_BYTES);
  i64 inner = 1;
  for (const tile_axis& axis : axes) {
    const auto step = static_cast<i32>(axis.*stride);
    for (i64 i = inner; i < inner * axis.extent; ++i) {
      // The first axis is spelled out, since reading the last store back would be slow.
      columns[i] = inner == 1 ? static_cast<i32>(i) * step : columns[i - inner] + step;
    }
    inner *= axis.extent;
  }
  std::fill(columns.begin() + count, columns.end(), columns[count - 1]);
  return columns;
}

u64 encode_offset(i64 offset) {
  return static_cast<u64>(offset) << SLOT_OFFSET_SHIFT;
}

class table_builder {
 public:
  table_builder(const tiling_problem& tiling, const tile_extents& extents,
                const tile_geometry& geometry, int threads)
      : tiling_{tiling},
        geometry_{geometry},
        threads_{threads},
        lanes_{static_cast<i32>(VECTOR_BYTES / tiling.destination_size)},
        run_pitch_{round_up(geometry.source.run_bytes, VECTOR_BYTES)} {
    describe_axes(extents);
  }

  tile_tables build() {
    const std::vector<run_start> rows = list_runs(across_rows_);
    std::vector<row_slot> slots = lay_out_destination_slots(rows.size());
    const i64 live_slots = round_up(std::ssize(slots), WARP_LANES);
    slots.resize(round_up(live_slots, threads_));
    const std::vector<i32> column_cells = list_columns(along_rows_, &tile_axis::cell_stride);

    tile_tables tables;
    tables.live_destination_slots = live_slots;
    tables.padding = choose_padding(sample_gathers(slots, rows, column_cells), tiling_.source_size,
                                    VECTOR_BYTES / tiling_.source_size);
    const auto last_window = static_cast<u32>((geometry_.source.slots - 1) * VECTOR_BYTES);
    tables.staging_bytes = round_up(tables.padding(last_window) + VECTOR_BYTES, VECTOR_BYTES);
    tables.source_slots = encode_source_slots(tables.padding);
    tables.reach = measure_reach();
    tables.destination_slots = encode_destination_slots(slots, rows);
    tables.cells = tabulate_lanes(slots, [&, pad = tables.padding](u32 row, i32 column) {
      return pad(static_cast<u32>(first_cell_ + rows[row].cell + column_cells[column]));
    });
    if (!tiling_.problem.channels.empty()) tables.channels = tabulate_channels(slots, rows);
    return tables;
  }

 private:
  // Shared memory holds the source's runs one after another, each as it lies in memory.
  void describe_axes(const tile_extents& extents) {
    std::vector<tile_axis> axes;
    for (std::size_t index = 0; index < extents.size(); ++index) {
      const copy_axis& whole = tiling_.problem.axes[index];
      const i64 extent = extents[index];
      tile_axis& axis = axes.emplace_back(tile_axis{
          extent, {}, whole.source_stride, whole.destination_stride, whole.channel_stride});
      const int bit = edge_bit(tiling_.problem, extents, index);
      for (int edge = 0; edge < EDGE_KINDS; ++edge) {
        axis.extent_at_edge[edge] = (edge & bit) != 0 ? whole.extent % extent : extent;
      }
    }

    i64 pitch = run_pitch_;
    int position = 0;
    for (const int index : tiling_.source_order) {
      tile_axis& axis = axes[index];
      if (position++ < geometry_.source.run_axes) {
        axis.cell_stride = axis.source_stride;
        first_cell_ += std::max<i64>(-axis.source_stride, 0) * (axis.extent - 1);
        along_runs_.push_back(axis);
      } else {
        axis.cell_stride = pitch;
        pitch *= axis.extent;
        across_runs_.push_back(axis);
      }
    }
    along_rows_.assign(axes.begin(), axes.begin() + geometry_.destination.run_axes);
    across_rows_.assign(axes.begin() + geometry_.destination.run_axes, axes.end());
  }

  // The part of a source run that holds elements at this edge, from the run's lowest byte.
  [[nodiscard]] byte_range live_part_of_run(int edge) const {
    byte_range live{first_cell_, first_cell_ + tiling_.source_size};
    for (const tile_axis& axis : along_runs_) {
      const i64 reach = axis.source_stride * (axis.extent_at_edge[edge] - 1);
      (reach < 0 ? live.begin : live.end) += reach;
    }
    return live;
  }

  [[nodiscard]] std::vector<i64> measure_reach() const {
    std::vector<i64> reach;
    for (int edge = 0; edge < EDGE_KINDS; ++edge) {
      const byte_range live = live_part_of_run(edge);
      i64 begin = live.begin / VECTOR_BYTES * VECTOR_BYTES - first_cell_;
      i64 end = round_up(live.end, VECTOR_BYTES) - first_cell_;
      for (const tile_axis& axis : across_runs_) {
        const i64 distance = axis.source_stride * (axis.extent_at_edge[edge] - 1);
        (distance < 0 ? begin : end) += distance;
      }
      reach.insert(reach.end(), {begin, end});
    }
    return reach;
  }

  [[nodiscard]] std::vector<u64> encode_source_slots(const bank_padding& padding) const {
    std::array<byte_range, EDGE_KINDS> live;
    for (int edge = 0; edge < EDGE_KINDS; ++edge) live[edge] = live_part_of_run(edge);

    std::vector<u64> entries(geometry_.source.slots + (MAX_LOADS_IN_FLIGHT - 1) * threads_);
    auto entry = entries.begin();
    for (const run_start& run : list_runs(across_runs_)) {
      for (i64 start = 0; start < run_pitch_; start += VECTOR_BYTES) {
        u64 needed = 0;
        for (int edge = 0; edge < EDGE_KINDS; ++edge) {
          if (start < live[edge].end && start + VECTOR_BYTES > live[edge].begin) {
            needed |= 1U << edge;
          }
        }
        const u64 last_byte = std::min<i64>(geometry_.source.run_bytes - start, VECTOR_BYTES) - 1;
        const u64 word = padding(static_cast<u32>(run.cell + start)) / 4;
        *entry++ = encode_offset(run.source - first_cell_ + start) | word << SLOT_CELL_SHIFT |
                   last_byte << SLOT_LAST_BYTE_SHIFT | (needed & run.live_edges);
      }
    }
    return entries;
  }

  [[nodiscard]] std::vector<row_slot> lay_out_destination_slots(std::size_t rows) const {
    const bool shifts = geometry_.destination.is_unaligned();
    const i64 columns = geometry_.destination.run_bytes / tiling_.destination_size;
    std::vector<row_slot> slots;
    slots.reserve(geometry_.destination.slots + threads_);
    for (u32 row = 0; row < rows; ++row) {
      for (i32 column = shifts ? -lanes_ : 0; column < columns; column += lanes_) {
        // A warp's last lane has no next lane. It only supplies its neighbour, and the slot is
        // repeated in the next warp.
        if (shifts && slots.size() % WARP_LANES == WARP_LANES - 1) {
          slots.push_back({row, column, false});
        }
        slots.push_back({row, column, true});
      }
    }
    return slots;
  }

  [[nodiscard]] std::vector<u64> encode_destination_slots(
      const std::vector<row_slot>& slots, const std::vector<run_start>& rows) const {
    std::array<i64, EDGE_KINDS> row_bytes;
    for (int edge = 0; edge < EDGE_KINDS; ++edge) {
      row_bytes[edge] = tiling_.destination_size;
      for (const tile_axis& axis : along_rows_) row_bytes[edge] *= axis.extent_at_edge[edge];
    }

    std::vector<u64> entries(slots.size());
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (!slots[i].stores) continue;
      const run_start& row = rows[slots[i].row];
      const i64 start = slots[i].column * tiling_.destination_size;
      u64 entry = encode_offset(row.destination + start);
      if (start < 0) entry |= u64{1} << SLOT_LEADS_ROW_SHIFT;
      for (int edge = 0; edge < EDGE_KINDS; ++edge) {
        if ((row.live_edges >> edge & 1) == 0) continue;
        const u64 remaining = std::clamp<i64>(row_bytes[edge] - start, 0, SLOT_MAX_REMAINING);
        entry |= remaining << (edge * SLOT_REMAINING_BITS);
      }
      entries[i] = entry;
    }
    return entries;
  }

  // A few lanes of two warps stand for the whole tile, whose pattern repeats.
  [[nodiscard]] std::vector<u32> sample_gathers(const std::vector<row_slot>& slots,
                                                const std::vector<run_start>& rows,
                                                const std::vector<i32>& column_cells) const {
    std::vector<u32> offsets;
    const i64 later_warp = geometry_.destination.slots / WARP_LANES / 3;
    for (const i64 warp : {i64{0}, later_warp}) {
      for (const i32 lane : {0, lanes_ - 1}) {
        for (i64 thread = 0; thread < WARP_LANES; ++thread) {
          const row_slot& slot = slots[warp * WARP_LANES + thread];
          const i32 column = std::max(slot.column, 0) + lane;
          offsets.push_back(first_cell_ + rows[slot.row].cell + column_cells[column]);
        }
      }
    }
    return offsets;
  }

  // One number for each lane of each slot, in the order that `read_lane_table` reads them.
  template <class Number>
  [[nodiscard]] std::vector<u16> tabulate_lanes(const std::vector<row_slot>& slots,
                                                Number number) const {
    std::vector<u16> table(slots.size() * lanes_);
    const i32 together = std::min(lanes_, 8);
    u16* out = table.data();
    for (i32 part = 0; part < lanes_; part += together) {
      for (const row_slot& slot : slots) {
        const i32 column = std::max(slot.column, 0) + part;
        for (i32 lane = 0; lane < together; ++lane) {
          out[lane] = static_cast<u16>(number(slot.row, column + lane));
        }
        out += together;
      }
    }
    return table;
  }

  [[nodiscard]] std::vector<u16> tabulate_channels(const std::vector<row_slot>& slots,
                                                   const std::vector<run_start>& rows) const {
    const std::vector<i32> columns = list_columns(along_rows_, &tile_axis::channel_stride);
    bool varies_within_slots = false;
    for (std::size_t i = 0; i < columns.size() && !varies_within_slots; ++i) {
      varies_within_slots = columns[i] != columns[i & -static_cast<std::size_t>(lanes_)];
    }
    const auto channel = [&](u32 row, i32 column) { return rows[row].channel + columns[column]; };
    if (varies_within_slots) return tabulate_lanes(slots, channel);

    std::vector<u16> table;
    table.reserve(slots.size());
    for (const row_slot& slot : slots) {
      table.push_back(static_cast<u16>(channel(slot.row, std::max(slot.column, 0))));
    }
    return table;
  }

  const tiling_problem& tiling_;
  const tile_geometry& geometry_;
  i64 threads_;
  i32 lanes_;
  i64 run_pitch_;
  i64 first_cell_ = 0;  // Of the tile's first element. Axes that run backwards come before it.
  std::vector<tile_axis> along_runs_, across_runs_;  // In the source's order.
  std::vector<tile_axis> along_rows_, across_rows_;  // In the destination's order.
};

}  // namespace

std::uint16_t edge_bit(const copy_problem& problem, const tile_extents& extents, std::size_t axis) {
  const auto is_ragged = [&](std::size_t i) { return problem.axes[i].extent % extents[i] != 0; };
  if (!is_ragged(axis)) return 0;
  for (std::size_t earlier = 0; earlier < axis; ++earlier) {
    if (is_ragged(earlier)) return 2;
  }
  return 1;
}

bool offsets_fit_tables(const copy_problem& problem, const tile_extents& extents) {
  constexpr i64 limit = i64{1} << (62 - SLOT_OFFSET_SHIFT);
  i64 source = 0;
  i64 destination = 0;
  i64 channel = 0;
  for (std::size_t index = 0; index < extents.size(); ++index) {
    source += std::abs(problem.axes[index].source_stride) * (extents[index] - 1);
    destination += problem.axes[index].destination_stride * (extents[index] - 1);
    channel += problem.axes[index].channel_stride * (extents[index] - 1);
  }
  return source < limit && destination < limit && channel <= 0xffff;
}

tile_tables build_tile_tables(const tiling_problem& tiling, const tile_extents& extents,
                              const tile_geometry& geometry, int threads) {
  return table_builder{tiling, extents, geometry, threads}.build();
}

}  // namespace restride::detail::gpu
