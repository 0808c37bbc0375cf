#include "backend/cpu/quantize/tile_scaler.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "backend/cpu/kernels.hpp"
#include "backend/cpu/staged_casts.hpp"
#include "backend/cpu/tile.hpp"

namespace restride::detail::cpu {
namespace {

using i64 = std::int64_t;
using u32 = std::uint32_t;

// Results are streamed from the first cache, in pieces that the core's queue of stores can hold.
constexpr i64 piece_bytes = 512;

/// Streams each piece once the next has been made. Read at once, across the stores that wrote it,
/// it would wait for all earlier streaming stores to drain.
class piece_writer {
 public:
  [[nodiscard]] std::byte* room() { return buffers_[current_].data() + line_bytes; }

  void add(std::byte* destination, i64 bytes) {
    current_ ^= 1;
    if (bytes_ != 0) moves_.stream_run(room(), destination_, bytes_, line_);
    destination_ = destination;
    bytes_ = bytes;
  }

  void finish() {
    add(nullptr, 0);
    line_.flush();
    delayed_.finish();
    moves_.finish_streaming();
  }

 private:
  alignas(line_bytes) std::array<std::array<std::byte, piece_bytes + 2 * line_bytes>, 2> buffers_{};
  const move_kernels& moves_ = best_move_kernels();
  delayed_writes delayed_;
  unfinished_line line_{nullptr, {}, &delayed_};
  std::byte* destination_ = nullptr;
  i64 bytes_ = 0;
  int current_ = 0;
};

/// Of one layer of a tile.
struct tile_place {
  i64 source = 0;
  i64 destination = 0;
  i64 scales = 0;
  i64 zeros = 0;
  i64 maxima = 0;
  i64 columns = 0;
  i64 rows = 1;
  bool leads = true;  ///< It has the first element of each of its blocks.
};

tile_place locate(const scaling_plan& plan, i64 tile, i64 layer) {
  const tiling& tiles = plan.tiles;
  tile_place at;
  const auto take_digit = [](i64& number, i64 count) {
    return std::exchange(number, number / count) % count;
  };
  for (const int i : tiles.order) {
    const tiled_axis& axis = tiles.axes[i];
    const i64 within = take_digit(tiles.layers > 1 ? layer : tile, axis.parts()) * axis.part;
    const i64 start = take_digit(tile, axis.groups()) * axis.group + within;
    const i64 size =
        std::clamp<i64>(std::min(axis.extent - start, axis.group - within), 0, axis.part);
    at.source += (start >> plan.problem.source_shift(axis)) * axis.source_stride;
    at.destination += (start >> plan.problem.destination_shift(axis)) * axis.destination_stride;
    at.zeros += start / axis.block * axis.zero_stride;
    at.scales += start / axis.block * axis.scale_stride;
    at.maxima += start / axis.block * axis.maxima_stride;
    at.leads = at.leads && within == 0;
    if (i == 0) at.columns = size;
    at.rows *= i == 0 ? std::min<i64>(size, 1) : size;
  }
  return at;
}

class tile_scaler {
 public:
  explicit tile_scaler(const scaling_job& job)
      : job_{job},
        plan_{job.plan},
        across_{plan_.tiles.axes[0]},
        down_{plan_.tiles.axes[1]},
        block_columns_{across_.block_in_tile()},
        block_rows_{down_.block_in_tile()},
        blocks_across_{across_.blocks_in_tile()},
        highest_{plan_.problem.highest()},
        scales_(plan_.tiles.blocks_in_tile()),
        factors_(scales_.size() + spare_values),
        zeros_(plan_.problem.stored > four_bits::float4_e2m1fn ? factors_.size() : 0,
               job.numbers.zero),
        maxima_(plan_.problem.rule ? scales_.size() : 0),
        loaded_{plan_.loads.empty() ? 0 : plan_.source_bytes(plan_.tiles.elements())},
        results_{plan_.stores.empty() ? 0 : down_.part * plan_.result_pitch()} {}

  void run(i64 begin, i64 end) {
    const tiling& tiles = plan_.tiles;
    tile_place next = locate(plan_, begin, 0);
    for (i64 tile = begin; tile < end; ++tile) {
      const tile_place first = std::exchange(next, locate(plan_, tile + 1, 0));
      if (first.rows == 0) continue;
      const auto for_each_layer = [&](const auto& work) {
        for (i64 layer = 0; layer < tiles.layers; ++layer) {
          const tile_place at = layer == 0 ? first : locate(plan_, tile, layer);
          if (at.rows != 0) work(at, layer);
        }
      };
      const bool measures = plan_.problem.rule && (job_.maxima.empty() || job_.only_measures);
      std::ranges::fill(maxima_, 0);
      for_each_layer([&](const tile_place& at, i64 layer) {
        load(at, layer);
        if (measures) measure(at, layer);
      });
      if (!job_.maxima.empty()) share_maxima(first);
      if (job_.only_measures) continue;
      make_factors(first);
      const i64 ahead = plan_.loads.empty() ? next.source - first.source : 0;
      for_each_layer([&](const tile_place& at, i64 layer) {
        plan_.problem.stored ? convert_pairs(at, layer, ahead) : convert(at, layer, ahead);
        if (!plan_.stores.empty())
          plan_.stores.at({at.rows, at.columns})
              .run(results_.data(), job_.destination + at.destination, &unscaled_);
      });
    }
    if (plan_.streams) writer_.finish();
  }

 private:
  [[nodiscard]] const std::byte* row_of(const tile_place& at, i64 layer, i64 row) const {
    if (plan_.loads.empty()) return job_.source + at.source + row * down_.source_stride;
    return loaded_.data() + (layer * down_.part + row) * plan_.source_bytes(across_.part);
  }

  void load(const tile_place& at, i64 layer) {
    if (plan_.loads.empty()) return;
    plan_.loads.at({at.rows, at.columns})
        .run(job_.source + at.source, const_cast<std::byte*>(row_of(at, layer, 0)), &unscaled_);
  }

  void measure(const tile_place& at, i64 layer) {
    const bool is_one_run =
        plan_.joins_rows || (!plan_.loads.empty() && block_rows_ == 1 &&
                             at.columns == across_.part && at.columns % block_columns_ == 0);
    if (is_one_run)
      return plan_.kernels.raise_runs(row_of(at, layer, 0), at.rows * at.columns, block_columns_,
                                      maxima_.data());
    for (i64 first = 0, block = 0; first < at.rows; first += block_rows_, block += blocks_across_) {
      const i64 end = std::min(first + block_rows_, at.rows);
      const std::byte* magnitudes = row_of(at, layer, first);
      if (end - first > 1) {
        column_maxima_.assign(at.columns * plan_.from.size(), std::byte{});
        for (i64 row = first; row < end; ++row)
          plan_.kernels.raise_each(row_of(at, layer, row), at.columns, column_maxima_.data());
        magnitudes = column_maxima_.data();
      }
      plan_.kernels.raise_runs(magnitudes, at.columns, block_columns_, &maxima_[block]);
    }
  }

  /// Trades the tile's maxima for those of their whole blocks, so far.
  void share_maxima(const tile_place& at) {
    for (i64 row = 0; row * block_rows_ < at.rows; ++row) {
      for (i64 i = 0; i * block_columns_ < at.columns; ++i) {
        u32& own = maxima_[row * blocks_across_ + i];
        std::atomic<u32>& shared = job_.maxima[at.maxima + row * down_.maxima_stride + i];
        u32 known = shared.load(std::memory_order_relaxed);
        while (known < own &&
               !shared.compare_exchange_weak(known, own, std::memory_order_relaxed)) {
        }
        own = std::max(own, known);
      }
    }
  }

  /// A tile's part of a table in memory. Line `i` starts at entry `i * blocks_across_` of the tile.
  struct table_lines {
    i64 count;
    i64 pitch;
    i64 length;
    i64 step;

    [[nodiscard]] bool are_dense(dtype type) const { return count == 1 && step == type.size(); }
  };

  [[nodiscard]] table_lines lines_of(const tile_place& at, i64 block_axis::* stride) const {
    const i64 count = divide_up(at.columns, block_columns_);
    const i64 rows = divide_up(at.rows, block_rows_);
    if (blocks_across_ == 1) return {1, 0, rows, down_.*stride};
    if (count == blocks_across_ && down_.*stride == count * across_.*stride)
      return {1, 0, rows * count, across_.*stride};
    return {rows, down_.*stride, count, across_.*stride};
  }

  /// Between memory and `stored_table_`.
  void move_lines(const table_lines& lines, std::byte* first, i64 size, bool reads) {
    const auto move = [&](std::byte* far, i64 far_step, std::byte* near, i64 near_step, i64 count,
                          i64 bytes) {
      reads ? moves_.move_runs(far, far_step, near, near_step, count, bytes)
            : moves_.move_runs(near, near_step, far, far_step, count, bytes);
    };
    const i64 pitch = blocks_across_ * size;
    if (lines.step == size)
      return move(first, lines.pitch, stored_table_.data(), pitch, lines.count,
                  lines.length * size);
    for (i64 i = 0; i < lines.count; ++i)
      move(first + i * lines.pitch, lines.step, &stored_table_[i * pitch], size, lines.length,
           size);
  }

  [[nodiscard]] i64 entries_in(const table_lines& lines) const {
    return (lines.count - 1) * blocks_across_ + lines.length;
  }

  /// A table is cast whole, since its lines may be too short for vectors.
  void read_table(const tile_place& at, const std::byte* first, dtype type,
                  i64 block_axis::* stride, float* table) {
    const table_lines lines = lines_of(at, stride);
    if (!lines.are_dense(type)) {
      stored_table_.resize(entries_in(lines) * type.size());
      move_lines(lines, const_cast<std::byte*>(first), type.size(), true);
      first = stored_table_.data();
    }
    cast_in_stages({.source = type, .destination = dtype::float32}, first,
                   reinterpret_cast<std::byte*>(table), entries_in(lines), {});
  }

  void write_scales(const tile_place& at) {
    const dtype type = plan_.problem.scales;
    const table_lines lines = lines_of(at, &block_axis::scale_stride);
    const auto cast_to = [&](std::byte* stored) {
      cast_in_stages({.source = dtype::float32, .destination = type},
                     reinterpret_cast<std::byte*>(scales_.data()), stored, entries_in(lines), {});
    };
    if (lines.are_dense(type)) return cast_to(job_.scales + at.scales);
    stored_table_.resize(entries_in(lines) * type.size());
    cast_to(stored_table_.data());
    move_lines(lines, job_.scales + at.scales, type.size(), false);
  }

  void make_factors(const tile_place& at) {
    const quantize_problem& problem = plan_.problem;
    if (problem.zeros)
      read_table(at, job_.zeros + at.zeros, *problem.zeros, &block_axis::zero_stride,
                 zeros_.data());
    if (!problem.rule)
      read_table(at, job_.scales + at.scales, problem.scales, &block_axis::scale_stride,
                 scales_.data());
    factors_are_ = plan_.make_factors(
        rules_, harmless_,
        {problem.rule ? maxima_.data() : nullptr, zeros_.empty() ? nullptr : zeros_.data(),
         scales_.data(), factors_.data(), std::ssize(scales_), job_.numbers.tensor_scale});
    // Four bits saturate at no cost, and need care only for a NaN.
    if (!problem.widens() && (problem.stored ? !problem.rule : rules_.saturates != 0))
      factors_are_ = factor_kind::risky;
    if (problem.rule && at.leads) write_scales(at);
  }

  /// Short runs get a scale for each element.
  [[nodiscard]] const float* scales_of(i64 block_row, i64 columns) {
    const float* const scales = &factors_[block_row * blocks_across_];
    if (run_ == block_columns_) return scales;
    repeated_.resize(across_.part);
    for (i64 i = 0; i * block_columns_ < columns; ++i)
      std::fill_n(&repeated_[i * block_columns_], block_columns_, scales[i]);
    return repeated_.data();
  }

  void convert(const tile_place& at, i64 layer, i64 ahead) {
    scaled_row work{nullptr, nullptr, at.columns, nullptr,
                    run_,    ahead,   highest_,   factors_are_ == factor_kind::risky};
    for (i64 row = 0, block_row = 0; row < at.rows; ++row) {
      if (row == block_row * block_rows_) work.scales = scales_of(block_row++, at.columns);
      work.source = row_of(at, layer, row);
      work.result = result_row(at, row);
      plan_.streams ? stream(work) : plan_.kernels.scale_row(work);
    }
  }

  void convert_pairs(const tile_place& at, i64 layer, i64 ahead) {
    const i64 length = plan_.joins_rows ? at.rows * at.columns : at.columns;
    const i64 most = plan_.streams
                         ? std::min(most_paired_elements, 2 * piece_bytes / plan_.result_bytes(2))
                         : most_paired_elements;
    for (i64 row = 0; row < (plan_.joins_rows ? 1 : at.rows); ++row) {
      const i64 first_block = row / block_rows_ * blocks_across_;
      for (i64 first = 0; first < length; first += most) {
        const i64 count = std::min(most, length - first);
        const i64 block = first_block + first / block_columns_;
        const std::byte* const source = row_of(at, layer, row) + plan_.source_bytes(first);
        std::byte* const result = result_row(at, row) + plan_.result_bytes(first);
        plan_.scale_pairs(rules_,
                          {source, plan_.streams ? writer_.room() : result, count, &factors_[block],
                           zeros_.empty() ? nullptr : &zeros_[block], block_columns_,
                           block_columns_ - first % block_columns_, ahead, factors_are_});
        if (plan_.streams) writer_.add(result, plan_.result_bytes(count));
      }
    }
  }

  [[nodiscard]] std::byte* result_row(const tile_place& at, i64 row) {
    if (plan_.stores.empty())
      return job_.destination + at.destination + row * down_.destination_stride;
    return results_.data() + row * plan_.result_pitch();
  }

  /// A piece holds whole runs, or lies within one.
  void stream(const scaled_row& row) {
    scaled_row piece = row;
    for (i64 first = 0, end = runs_in_piece_ * run_; first < row.count; first += piece.count) {
      if (first == end) {
        end += runs_in_piece_ * run_;
        piece.scales += runs_in_piece_;
      }
      piece.count = std::min({piece_elements_, end - first, row.count - first});
      piece.source = row.source + first * plan_.from.size();
      piece.result = writer_.room();
      plan_.kernels.scale_row(piece);
      writer_.add(row.result + first * plan_.to.size(), piece.count * plan_.to.size());
    }
  }

  piece_writer writer_;
  const scaling_job& job_;
  const scaling_plan& plan_;
  const tiled_axis& across_;
  const tiled_axis& down_;
  i64 block_columns_;
  i64 block_rows_;
  i64 blocks_across_;
  float highest_;
  i64 run_ = block_columns_ < cast_block ? 1 : block_columns_;  ///< See `scaled_row`.
  i64 piece_elements_ = piece_bytes / plan_.to.size();
  i64 runs_in_piece_ = std::max<i64>(piece_elements_ / run_, 1);
  kernels::scale_args rules_ = plan_.problem.rules();
  float harmless_ = plan_.problem.largest_harmless_scale();
  const move_kernels& moves_ = best_move_kernels();
  factor_kind factors_are_ = factor_kind::risky;
  coefficient unscaled_;
  std::vector<float> scales_;
  std::vector<float> factors_;
  std::vector<float> zeros_;
  std::vector<std::byte> stored_table_;
  std::vector<float> repeated_;
  std::vector<u32> maxima_;
  std::vector<std::byte> column_maxima_;
  scratch<std::byte> loaded_;
  scratch<std::byte> results_;
};

}  // namespace

void scale_tiles(const scaling_job& job, i64 begin, i64 end) {
  tile_scaler{job}.run(begin, end);
}

}  // namespace restride::detail::cpu
