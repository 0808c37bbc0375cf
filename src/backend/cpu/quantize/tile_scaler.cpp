#include "backend/cpu/quantize/tile_scaler.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "backend/cpu/kernels.hpp"
#include "backend/cpu/scalar_cast.hpp"

namespace restride::detail::cpu {
namespace {

using i64 = std::int64_t;
using u32 = std::uint32_t;

// Results are streamed from the first cache in pieces of about this many elements.
constexpr i64 piece_elements = 512;

/// Of one layer of a tile.
struct tile_place {
  i64 source = 0;
  i64 destination = 0;
  i64 scales = 0;
  i64 maxima = 0;
  i64 columns = 0;
  i64 rows = 1;
  bool leads = true;  ///< It has the first element of each of its blocks.
};

tile_place locate(const tiling& tiles, i64 tile, i64 layer) {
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
    at.source += start * axis.source_stride;
    at.destination += start * axis.destination_stride;
    at.scales += start / axis.block * axis.scale_stride;
    at.maxima += start / axis.block * axis.maxima_stride;
    at.leads = at.leads && within == 0;
    if (i == 0) at.columns = size;
    at.rows *= i == 0 ? std::min<i64>(size, 1) : size;
  }
  return at;
}

float number_from(u32 bits, dtype type) {
  if (type == dtype::float32) return std::bit_cast<float>(bits);
  if (type == dtype::bfloat16) return value_of(bfloat16{static_cast<std::uint16_t>(bits)});
  if (type == dtype::float16) return value_of(float16{static_cast<std::uint16_t>(bits)});
  return value_of(float8_e8m0fnu{static_cast<std::uint8_t>(bits)});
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
        maxima_(plan_.problem.rule ? scales_.size() : 0),
        loaded_(plan_.loads.empty() ? 0 : plan_.tiles.elements() * plan_.from.size()),
        results_(plan_.stores.empty() ? 0 : down_.part * tile_pitch(across_.part, plan_.to)) {}

  void run(i64 begin, i64 end) {
    const tiling& tiles = plan_.tiles;
    tile_place next = locate(tiles, begin, 0);
    for (i64 tile = begin; tile < end; ++tile) {
      const tile_place first = std::exchange(next, locate(tiles, tile + 1, 0));
      if (first.rows == 0) continue;
      const auto for_each_layer = [&](const auto& work) {
        for (i64 layer = 0; layer < tiles.layers; ++layer) {
          const tile_place at = layer == 0 ? first : locate(tiles, tile, layer);
          if (at.rows != 0) work(at, layer);
        }
      };
      const bool measures = plan_.problem.rule && (job_.maxima.empty() || job_.only_measures);
      std::ranges::fill(maxima_, 0);
      for_each_layer([&](const tile_place& at, i64 layer) {
        load(at, layer);
        if (measures) measure(at, layer);
      });
      find_scales(first);
      if (job_.only_measures) continue;
      const i64 ahead = loaded_.empty() ? next.source - first.source : 0;
      for_each_layer([&](const tile_place& at, i64 layer) { convert(at, layer, ahead); });
    }
    if (!plan_.streams) return;
    line_.flush();
    moves_.finish_streaming();
  }

 private:
  [[nodiscard]] const std::byte* row_of(const tile_place& at, i64 layer, i64 row) const {
    if (loaded_.empty()) return job_.source + at.source + row * down_.source_stride;
    return loaded_.data() + (layer * down_.part + row) * across_.part * plan_.from.size();
  }

  void load(const tile_place& at, i64 layer) {
    if (loaded_.empty()) return;
    plan_.loads.at({at.rows, at.columns})
        .run(job_.source + at.source, const_cast<std::byte*>(row_of(at, layer, 0)), &unscaled_);
  }

  void measure(const tile_place& at, i64 layer) {
    for (i64 first = 0; first < at.rows; first += block_rows_) {
      const i64 end = std::min(first + block_rows_, at.rows);
      const std::byte* magnitudes = row_of(at, layer, first);
      if (end - first > 1) {
        column_maxima_.assign(at.columns * plan_.from.size(), std::byte{});
        for (i64 row = first; row < end; ++row)
          plan_.kernels.raise_each(row_of(at, layer, row), at.columns, column_maxima_.data());
        magnitudes = column_maxima_.data();
      }
      plan_.kernels.raise_runs(magnitudes, at.columns, block_columns_,
                               &maxima_[first / block_rows_ * blocks_across_]);
    }
  }

  [[nodiscard]] float scale_for(u32 maximum) const {
    const float most = number_from(maximum, plan_.from);
    if (!std::isfinite(most)) return std::numeric_limits<float>::quiet_NaN();
    const float scale = std::max(most / highest_, std::numeric_limits<float>::min());
    if (plan_.problem.rule == scale_rule::absmax) return scale;
    return std::bit_cast<float>((std::bit_cast<u32>(scale) + 0x7fffff) & 0x7f800000);
  }

  void find_scales(const tile_place& at) {
    const dtype type = plan_.problem.scales;
    const i64 count = divide_up(at.columns, block_columns_);
    const float harmless = plan_.problem.largest_harmless_scale();
    may_overflow_ = false;
    for (i64 row = 0; row * block_rows_ < at.rows; ++row) {
      std::byte* const stored = job_.scales + at.scales + row * down_.scale_stride;
      float* const scales = &scales_[row * blocks_across_];
      for (i64 i = 0; i < count; ++i) {
        std::byte* const place = stored + i * across_.scale_stride;
        if (!plan_.problem.rule) {
          u32 bits = 0;
          type.size() == 4 ? std::memcpy(&bits, place, 4) : std::memcpy(&bits, place, type.size());
          scales[i] = number_from(bits, type);
          may_overflow_ |= std::abs(scales[i]) > harmless;
          continue;
        }
        u32 maximum = maxima_[row * blocks_across_ + i];
        if (!job_.maxima.empty()) {
          std::atomic<u32>& shared = job_.maxima[at.maxima + row * down_.maxima_stride + i];
          u32 known = shared;
          while (known < maximum && !shared.compare_exchange_weak(known, maximum)) {
          }
          if (job_.only_measures) continue;
          maximum = known;
        }
        scales[i] = scale_for(maximum);
        if (at.leads && type.size() == 4) std::memcpy(place, scales + i, 4);
        if (at.leads && type.size() == 1)
          *place = static_cast<std::byte>(std::bit_cast<u32>(scales[i]) >> 23);
      }
    }
  }

  /// Short runs get a scale for each element.
  [[nodiscard]] const float* scales_of(i64 block_row, i64 columns, i64 run) {
    const float* const scales = &scales_[block_row * blocks_across_];
    if (run == block_columns_) return scales;
    repeated_.resize(across_.part);
    for (i64 i = 0; i * block_columns_ < columns; ++i)
      std::fill_n(&repeated_[i * block_columns_], block_columns_, scales[i]);
    return repeated_.data();
  }

  void convert(const tile_place& at, i64 layer, i64 ahead) {
    const i64 run = block_columns_ < cast_block ? 1 : block_columns_;
    scaled_row work{nullptr, nullptr, at.columns, nullptr, run, ahead, highest_, may_overflow_};
    for (i64 row = 0; row < at.rows; ++row) {
      if (row % block_rows_ == 0) work.scales = scales_of(row / block_rows_, at.columns, run);
      work.source = row_of(at, layer, row);
      work.result = results_.empty()
                        ? job_.destination + at.destination + row * down_.destination_stride
                        : results_.data() + row * tile_pitch(across_.part, plan_.to);
      plan_.streams ? stream(work) : plan_.kernels.scale_row(work);
    }
    if (results_.empty()) return;
    plan_.stores.at({at.rows, at.columns})
        .run(results_.data(), job_.destination + at.destination, &unscaled_);
  }

  /// A piece holds whole runs, or lies within one.
  void stream(const scaled_row& row) {
    scaled_row piece = row;
    piece.result = piece_.data() + line_bytes;
    for (i64 first = 0; first < row.count; first += piece.count) {
      const i64 most = row.run <= piece_elements
                           ? piece_elements / row.run * row.run
                           : std::min(piece_elements, row.run - first % row.run);
      piece.count = std::min(most, row.count - first);
      piece.source = row.source + first * plan_.from.size();
      piece.scales = row.scales + first / row.run;
      plan_.kernels.scale_row(piece);
      moves_.stream_run(piece.result, row.result + first * plan_.to.size(),
                        piece.count * plan_.to.size(), line_);
    }
  }

  alignas(
      line_bytes) std::array<std::byte, piece_elements * sizeof(float) + 2 * line_bytes> piece_{};
  const scaling_job& job_;
  const scaling_plan& plan_;
  const move_kernels& moves_ = best_move_kernels();
  const tiled_axis& across_;
  const tiled_axis& down_;
  i64 block_columns_;
  i64 block_rows_;
  i64 blocks_across_;
  float highest_;
  bool may_overflow_ = false;
  coefficient unscaled_;
  std::vector<float> scales_;
  std::vector<float> repeated_;
  std::vector<u32> maxima_;
  std::vector<std::byte> column_maxima_;
  std::vector<std::byte> loaded_;
  std::vector<std::byte> results_;
  unfinished_line line_{};
};

}  // namespace

void scale_tiles(const scaling_job& job, i64 begin, i64 end) {
  tile_scaler{job}.run(begin, end);
}

}  // namespace restride::detail::cpu
