#include "backend/cpu/frames/row_resizer.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "kernels/frames/host_taps.hpp"
#include "plan/profile/cpu.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::cpu {
namespace {

using namespace kernels;

/// Where the bytes of a row lie, once any YUV has been converted.
struct row_bytes {
  row_bytes(const resize_problem& problem, const frame_job& job)
      : column_stride{job.is_yuv != 0 ? 3 : job.planes[0].column_stride},
        channel_stride{job.is_yuv != 0        ? 1
                       : problem.channels > 1 ? job.planes[1].origin
                                              : 0} {
    readable = {0, 1};
    for (const i64 reach :
         {(job.columns.extent - 1) * column_stride, (problem.channels - 1) * channel_stride})
      (reach < 0 ? readable.begin : readable.end) += reach;
  }

  i64 column_stride;
  i64 channel_stride;
  byte_range readable;
};

i16 coarse_part(i32 weight) {
  return static_cast<i16>(weight >> fine_bits);
}

i16 fine_part(i32 weight) {
  return static_cast<i16>(weight & ((1 << fine_bits) - 1));
}

/// Appends picks for the bytes at `offsets`, each of as many as lie close enough together.
void add_picks(std::span<const i32> offsets, byte_range readable, i64 result,
               std::vector<byte_pick>& picks) {
  for (i64 first = 0, end = 0; first < std::ssize(offsets); first = end) {
    i32 low = offsets[first];
    i32 high = low;
    for (; end < std::min(first + picked_bytes, std::ssize(offsets)); ++end) {
      if (i64{std::max(high, offsets[end])} - std::min(low, offsets[end]) >= picked_bytes) break;
      low = std::min(low, offsets[end]);
      high = std::max(high, offsets[end]);
    }
    byte_pick& pick = picks.emplace_back();
    pick.source = static_cast<i32>(std::min<i64>(low, readable.end - picked_bytes));
    pick.result = static_cast<i32>(result + first);
    for (i64 i = first; i < end; ++i)
      pick.indices[i - first] = static_cast<u8>(offsets[i] - pick.source);
  }
}

class row_resizer {
 public:
  row_resizer(const resize_problem& problem, const resize_job& job, const row_tables& tables,
              const frame_tile& tile, const bindings& run)
      : job_{job.frame},
        tables_{tables},
        tile_{tile},
        channels_{problem.channels},
        count_{channels_ * job_.columns.count},
        pitch_{round_up(count_, widest_vector_bytes) + widest_vector_bytes},
        ring_rows_(job_.rows.most_taps, -1),
        // Zeroed, since the kernels also work on what lies past a row's end.
        memory_((std::ssize(ring_rows_) + 1) * pitch_ + tables.pairs * tables.pair_pitch +
                (job_.is_yuv != 0 ? 3 * i64{job_.columns.extent} : 0) + widest_vector_bytes),
        result_{memory_.data() +
                -reinterpret_cast<std::uintptr_t>(memory_.data()) % widest_vector_bytes},
        taps_{result_ + (std::ssize(ring_rows_) + 1) * pitch_},
        converted_{taps_ + tables.pairs * tables.pair_pitch} {
    for (int plane = 0; plane < (job_.is_yuv != 0 ? 3 : 1); ++plane) {
      origins_[plane] = reinterpret_cast<const u8*>(run.operands[job.operands[plane]].pointer()) +
                        job_.planes[plane].origin +
                        (tile.image - job_.image) * job_.planes[plane].image_stride;
    }
  }

  void run(const level_writer& writer) {
    const i64 width = job_.columns.count;
    const bool only_converts = job_.is_yuv != 0 && tables_.picks.empty() &&
                               job_.rows.most_taps == 1 && tables_.source_columns.size() == width;
    for (i64 row = tile_.rows.begin; row < tile_.rows.end; ++row) {
      const i64 pixel = row - job_.rows.before;
      if (u8* const pixels = writer.plain_pixels(row, tile_.columns.begin);
          only_converts && pixels != nullptr) {
        convert(tables_.rows.first[pixel], pixels);
      } else {
        const u8* const levels = levels_of(pixel);
        writer.write(
            row, tile_.columns,
            tables_.is_planar ? level_row{levels, 1, width} : level_row{levels, channels_, 1});
      }
    }
  }

 private:
  const u8* levels_of(i64 pixel) {
    const i64 taps = job_.rows.most_taps;
    const i64 first = tables_.rows.first[pixel];
    if (taps == 1 && tables_.picks.empty()) return source_row(first) + tables_.first_level;
    if (taps == 1) return filtered(first);
    pairs_.assign(divide_up(taps, 2), {});
    for (i64 tap = 0; tap < 2 * std::ssize(pairs_); ++tap) {
      const i32 weight = tap < taps ? tables_.rows.weights[pixel * taps + tap] : 0;
      row_pair& pair = pairs_[tap / 2];
      pair.rows[tap % 2] = weight == 0 ? result_ + pitch_ : filtered(first + tap);
      pair.coarse[tap % 2] = coarse_part(weight);
      pair.fine[tap % 2] = fine_part(weight);
    }
    kernels_.weigh_rows(pairs_, count_, result_);
    return result_;
  }

  const u8* filtered(i64 row) {
    const i64 slot = row % std::ssize(ring_rows_);
    u8* const levels = result_ + (slot + 1) * pitch_;
    if (std::exchange(ring_rows_[slot], row) == row) return levels;
    const u8* const source = source_row(row);
    if (tables_.picks.empty()) {
      std::memcpy(levels, source + tables_.first_level, count_);
      return levels;
    }
    kernels_.pick(tables_.picks, source, tables_.pairs == 0 ? levels : taps_);
    std::array<tap_pairs, 2> pairs{};
    const auto* const coarse = reinterpret_cast<const i16*>(tables_.weights.data());
    for (i64 pair = 0, at = 0; pair < tables_.pairs; ++pair, at += tables_.pair_pitch) {
      pairs.at(pair) = {
          taps_ + at, coarse + at,
          tables_.has_fine ? coarse + at + tables_.pairs * tables_.pair_pitch : nullptr};
    }
    if (tables_.pairs != 0)
      kernels_.weigh_taps(std::span{pairs}.first(tables_.pairs), count_, levels);
    return levels;
  }

  const u8* source_row(i64 row) {
    if (job_.is_yuv == 0) return origins_[0] + row * job_.planes[0].row_stride;
    convert(row, converted_ + 3 * tables_.source_columns.begin);
    return converted_;
  }

  void convert(i64 row, u8* rgb) const {
    const auto start = [&](int plane, int halves) {
      return origins_[plane] + (row >> halves) * job_.planes[plane].row_stride +
             (tables_.source_columns.begin >> halves) * job_.planes[plane].column_stride;
    };
    kernels_.convert(job_.colour,
                     {start(0, 0), start(1, 1), start(2, 1), job_.packing == PACKING_NV12},
                     tables_.source_columns.size(), rgb);
  }

  const short_filters& kernels_ = *best_short_filters();
  const frame_job& job_;
  const row_tables& tables_;
  frame_tile tile_;
  i64 channels_;
  i64 count_;  ///< Of the levels in a row.
  i64 pitch_;
  std::vector<i64> ring_rows_;  ///< The row of the source that each slot holds.
  std::vector<u8> memory_;
  u8* result_;  ///< The ring's slots follow.
  u8* taps_;
  u8* converted_;
  std::array<const u8*, 3> origins_{};
  std::vector<row_pair> pairs_;
};

}  // namespace

bool suits_row_resizer(const resize_problem& problem, const frame_job& job) {
  using namespace tuning::row_resizer;
  const byte_range row = row_bytes{problem, job}.readable;
  return best_short_filters() != nullptr && job.columns.most_taps <= most_column_taps &&
         job.rows.most_taps <= most_row_taps && (job.is_yuv == 0 || job.packing != PACKING_ANY) &&
         std::abs(job.planes[0].column_stride) <= picked_bytes &&
         row.end - row.begin >= picked_bytes && row.end - row.begin <= INT32_MAX;
}

row_tables::axis_taps::axis_taps(const axis_rule& rule)
    : first(rule.count), weights(i64{rule.count} * rule.most_taps) {
  for_each_window(rule, [&](u32 pixel, const tap_window& window) {
    const double total = total_of(&rule, &window);
    first[pixel] = window.first;
    for (u32 tap = 0; tap < taps_in(&rule, &window); ++tap)
      weights[pixel * rule.most_taps + tap] = weight_of(&rule, &window, total, tap);
  });
}

row_tables::row_tables(const resize_problem& problem, const frame_job& job) : rows{job.rows} {
  const axis_taps columns{job.columns};
  const row_bytes source{problem, job};
  const i64 taps = job.columns.most_taps;
  const i64 width = job.columns.count;
  const i64 last_column = i64{job.columns.extent} - 1;
  source_columns = {columns.first.front() / 2 * i64{2},
                    std::min(columns.first.back() + taps, last_column + 1)};
  is_planar = std::abs(source.channel_stride) > std::abs(source.column_stride);
  pairs = taps == 1 ? 0 : divide_up(taps, 2);
  const i64 each = taps == 1 ? 1 : 2;
  pair_pitch = round_up(2 * width * problem.channels, widest_vector_bytes) + widest_vector_bytes;
  weights.resize(2 * pairs * pair_pitch * sizeof(i16) / sizeof(weight_vector));
  const std::span coarse{reinterpret_cast<i16*>(weights.data()),
                         static_cast<std::size_t>(pairs * pair_pitch)};
  const std::span fine{coarse.data() + coarse.size(), coarse.size()};

  std::vector<i32> offsets(each * width * problem.channels);
  for (i64 pair = 0; pair < std::max<i64>(pairs, 1); ++pair) {
    for (i64 x = 0; x < width; ++x) {
      for (i64 c = 0; c < problem.channels; ++c) {
        const i64 level = is_planar ? c * width + x : x * problem.channels + c;
        for (i64 i = 0, tap = 2 * pair; i < each; ++i, ++tap) {
          const i64 column = std::min(columns.first[x] + std::min(tap, taps - 1), last_column);
          offsets[each * level + i] =
              static_cast<i32>(column * source.column_stride + c * source.channel_stride);
          if (pairs == 0 || tap >= taps) continue;
          coarse[pair * pair_pitch + 2 * level + i] = coarse_part(columns.weights[x * taps + tap]);
          fine[pair * pair_pitch + 2 * level + i] = fine_part(columns.weights[x * taps + tap]);
        }
      }
    }
    const auto is_apart = [](i32 a, i32 b) { return b != a + 1; };
    if (pairs == 0 && std::ranges::adjacent_find(offsets, is_apart) == offsets.end()) {
      first_level = offsets[0];
    } else {
      add_picks(offsets, source.readable, pair * pair_pitch, picks);
    }
  }
  has_fine = pairs > 1 || std::ranges::count(fine, 0) != std::ssize(fine);
}

void resize_tile(const resize_problem& problem, const resize_job& job, const row_tables& tables,
                 const frame_tile& tile, const bindings& run, const level_writer& writer) {
  row_resizer{problem, job, tables, tile, run}.run(writer);
}

}  // namespace restride::detail::cpu
