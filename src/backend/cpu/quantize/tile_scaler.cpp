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
      if (!job_.maxima.empty()) share_maxima(first);
      if (job_.only_measures) continue;
      plan_.problem.rule ? compute_scales() : read_scales(first);
      if (plan_.problem.rule && first.leads) write_scales(first);
      const i64 ahead = loaded_.empty() ? next.source - first.source : 0;
      for_each_layer([&](const tile_place& at, i64 layer) { convert(at, layer, ahead); });
    }
    if (plan_.streams) writer_.finish();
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

  /// Its loops are simple, so that the compiler gives them vectors.
  void compute_scales() {
    if (plan_.from == dtype::float16) {
      for (u32& bits : maxima_) bits = std::bit_cast<u32>(number_from(bits, dtype::float16));
    }
    const int shift = plan_.from == dtype::bfloat16 ? 16 : 0;
    const u32 lost = plan_.problem.rule == scale_rule::power_of_two ? 0x7fffff : 0;
    const float highest = highest_;
    const std::span<const u32> maxima{maxima_};
    const std::span scales{scales_};
    u32 any_bad = 0;
    for (std::size_t i = 0; i < maxima.size(); ++i) {
      const auto most = static_cast<std::int32_t>(maxima[i] << shift);
      const auto quotient = std::bit_cast<std::int32_t>(std::bit_cast<float>(most) / highest);
      const u32 bad = most >= 0x7f800000 ? ~0U : 0;
      const u32 bits = (std::max(quotient, 0x800000) + lost) & ~lost;
      scales[i] = std::bit_cast<float>((bits & ~bad) | (0x7fc00000 & bad));
      any_bad |= bad;
    }
    needs_care_ = any_bad != 0;
  }

  /// Calls `move` with where each scale is in memory, and where it is in the tile.
  template <class Move>
  void for_each_scale(const tile_place& at, const Move& move) {
    const i64 count = divide_up(at.columns, block_columns_);
    const i64 stride = across_.scale_stride;
    for (i64 row = 0; row * block_rows_ < at.rows; ++row) {
      std::byte* const stored = job_.scales + at.scales + row * down_.scale_stride;
      float* const scales = &scales_[row * blocks_across_];
      for (i64 i = 0; i < count; ++i) move(stored + i * stride, scales[i]);
    }
  }

  void write_scales(const tile_place& at) {
    if (plan_.problem.scales.size() == 4)
      return for_each_scale(at, [](std::byte* to, float scale) { std::memcpy(to, &scale, 4); });
    for_each_scale(at, [](std::byte* to, float scale) {
      *to = static_cast<std::byte>(std::bit_cast<u32>(scale) >> 23);
    });
  }

  void read_scales(const tile_place& at) {
    const dtype type = plan_.problem.scales;
    const float harmless = plan_.problem.largest_harmless_scale();
    bool are_harmless = plan_.problem.widens();
    for_each_scale(at, [&](const std::byte* from, float& scale) {
      u32 bits = 0;
      type.size() == 4 ? std::memcpy(&bits, from, 4) : std::memcpy(&bits, from, type.size());
      scale = number_from(bits, type);
      are_harmless = are_harmless && std::abs(scale) <= harmless;
    });
    needs_care_ = !are_harmless;
  }

  /// Short runs get a scale for each element.
  [[nodiscard]] const float* scales_of(i64 block_row, i64 columns) {
    const float* const scales = &scales_[block_row * blocks_across_];
    if (run_ == block_columns_) return scales;
    repeated_.resize(across_.part);
    for (i64 i = 0; i * block_columns_ < columns; ++i)
      std::fill_n(&repeated_[i * block_columns_], block_columns_, scales[i]);
    return repeated_.data();
  }

  void convert(const tile_place& at, i64 layer, i64 ahead) {
    scaled_row work{nullptr, nullptr, at.columns, nullptr, run_, ahead, highest_, needs_care_};
    for (i64 row = 0, block_row = 0; row < at.rows; ++row) {
      if (row == block_row * block_rows_) work.scales = scales_of(block_row++, at.columns);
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
  bool needs_care_ = false;
  coefficient unscaled_;
  std::vector<float> scales_;
  std::vector<float> repeated_;
  std::vector<u32> maxima_;
  std::vector<std::byte> column_maxima_;
  std::vector<std::byte> loaded_;
  std::vector<std::byte> results_;
};

}  // namespace

void scale_tiles(const scaling_job& job, i64 begin, i64 end) {
  tile_scaler{job}.run(begin, end);
}

}  // namespace restride::detail::cpu
