// A tile walks down its source 32 rows at a time. It transposes them and filters along the rows,
// transposes the result back, and filters down the columns for each row that then has all its taps.
// Each pass keeps only its latest lines, in a ring.

#include "backend/cpu/frames/tile_resizer.hpp"

#include <algorithm>
#include <bit>
#include <memory>

#include "backend/cpu/frames/column_reader.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::cpu {
namespace {

using namespace kernels;

constexpr int pairs_in_read = column_reader::columns / 2;
constexpr int pairs_in_block = line_lanes / 2;
constexpr i64 rows_in_batch = 16;  // They are filtered together, while their taps are in the cache.

i64 ring_slots(const axis_rule& rule, i64 pairs_at_a_time) {
  return static_cast<i64>(std::bit_ceil<u64>(most_pairs(rule) + pairs_at_a_time - 1));
}

/// Rings of one size. A spare pair after each keeps them out of each other's sets of the cache.
class ring_set {
 public:
  ring_set(i64 count, i64 channels, i64 slots, i32 origin)
      : pitch_{slots * channels + 1},
        memory_{std::make_unique_for_overwrite<line_pair[]>(count * pitch_)},
        first_{memory_.get(), static_cast<i32>(channels), origin, static_cast<i32>(slots)} {}

  [[nodiscard]] pair_ring operator[](i64 index) const {
    return {first_.slots + index * pitch_, first_.channels, first_.origin, first_.size};
  }

 private:
  i64 pitch_;
  std::unique_ptr<line_pair[]> memory_;
  pair_ring first_;
};

/// Makes a tile that has no margins.
class tile_resizer {
 public:
  tile_resizer(const resize_problem& problem, const resize_job& job, const image_weights& weights,
               const frame_tile& tile, const bindings& run)
      : weights_{weights},
        tile_{tile},
        channels_{static_cast<int>(problem.channels)},
        rows_{tile.rows.begin - job.frame.rows.before, tile.rows.end - job.frame.rows.before},
        first_column_{tile.columns.begin - job.frame.columns.before},
        groups_{divide_up(tile.columns.size(), line_lanes)},
        reader_{job, channels_, run.operands, tile.image - job.frame.image},
        across_{1, channels_, ring_slots(job.frame.columns, pairs_in_read), 0},
        down_{groups_, channels_, ring_slots(job.frame.rows, pairs_in_block),
              weights.rows.window(rows_.begin)->first},
        levels_{std::make_unique_for_overwrite<pixel_line[]>(rows_in_batch * channels_ * groups_)} {
  }

  void run(const level_writer& writer) {
    const axis_weights& rows = weights_.rows;
    const i64 last_place = 2 * i64{rows.end_of(rows_.end - 1)} - 1;
    i64 row = rows_.begin;
    for (i32 pair = rows.window(row)->first; row < rows_.end;) {
      column_reader::row_list sources;
      for (int lane = 0; lane < line_lanes; ++lane)
        sources[lane] = rows.source_at(std::min(2 * i64{pair} + lane, last_place));
      reader_.choose_rows(sources);
      filter_rows(pair);
      pair += pairs_in_block;
      while (row < rows_.end && rows.end_of(row) <= pair) {
        const i64 first = row;
        while (row < std::min(rows_.end, first + rows_in_batch) && rows.end_of(row) <= pair) ++row;
        filter_columns({first, row}, writer);
      }
    }
  }

 private:
  /// Fills the rings of the second pass, from this pair on.
  void filter_rows(i32 first_pair) {
    const axis_weights& columns = weights_.columns;
    const pair_ring across = across_[0];
    i32 pairs_read = 0;
    for (i64 group = 0; group < groups_; ++group) {
      const i64 begin = first_column_ + group * line_lanes;
      const i64 end = std::min(begin + line_lanes, first_column_ + tile_.columns.size());
      for (i64 column = begin; column < end;) {
        while (columns.end_of(column) > pairs_read) {
          const i32 first_needed = columns.window(column)->first;
          pairs_read = std::max(pairs_read, first_needed / pairs_in_read * pairs_in_read);
          kernels_.pair_up(reader_.read(2 * i64{pairs_read}), channels_, pairs_in_read,
                           across.slot(pairs_read));
          pairs_read += pairs_in_read;
        }
        const i64 first = column;
        while (column < end && columns.end_of(column) <= pairs_read) ++column;
        kernels_.filter(across, columns.window(first), static_cast<int>(column - first),
                        &filtered_[first - begin], 1, line_lanes);
      }
      turn_back(group, first_pair);
    }
  }

  void turn_back(i64 group, i32 first_pair) {
    lane_runs runs;
    for (int lane = 0; lane < line_lanes; ++lane)
      runs[lane] = reinterpret_cast<const u8*>(filtered_.data()) + lane * sizeof(pixel_line);
    std::array<pixel_line, MOST_CHANNELS * line_lanes> rows;
    std::array<line_steps, MOST_CHANNELS> planes;
    for (i64 c = 0; c < channels_; ++c) {
      planes[c] = {&rows[c * line_lanes], 1};
      kernels_.transpose(runs, c * line_lanes * line_lanes, line_lanes / transposed_bytes,
                         &rows[c * line_lanes]);
    }
    kernels_.pair_up(planes.data(), channels_, pairs_in_block, down_[group].slot(first_pair));
  }

  void filter_columns(index_range rows, const level_writer& writer) {
    const i64 lines_in_row = channels_ * groups_;
    for (i64 group = 0; group < groups_; ++group) {
      kernels_.filter(down_[group], weights_.rows.window(rows.begin), static_cast<int>(rows.size()),
                      &levels_[group], lines_in_row, groups_);
    }
    for (i64 i = 0; i < rows.size(); ++i) {
      writer.write(
          tile_.rows.begin + rows.begin + i - rows_.begin, tile_.columns,
          {reinterpret_cast<const u8*>(&levels_[i * lines_in_row]), 1, groups_ * line_lanes});
    }
  }

  const line_kernels& kernels_ = best_line_kernels();
  const image_weights& weights_;
  frame_tile tile_;
  int channels_;
  index_range rows_;  ///< Of the resized image, as is the first column.
  i64 first_column_;
  i64 groups_;  ///< Of as many columns as a line has lanes.
  column_reader reader_;
  ring_set across_;
  ring_set down_;  ///< One for each group.
  std::array<pixel_line, MOST_CHANNELS * line_lanes> filtered_{};
  std::unique_ptr<pixel_line[]> levels_;
};

}  // namespace

i64 kept_bytes_per_column(const resize_problem& problem, const axis_rule& rows) {
  return problem.channels * ring_slots(rows, pairs_in_block) * i64{sizeof(line_pair)} / line_lanes;
}

void resize_tile(const resize_problem& problem, const resize_job& job, const image_weights& weights,
                 const frame_tile& tile, const bindings& run, const level_writer& writer) {
  tile_resizer{problem, job, weights, tile, run}.run(writer);
}

}  // namespace restride::detail::cpu
