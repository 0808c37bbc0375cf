// A tile is part of a row of bins. The rows of its bins are combined column by column, and then
// each bin's columns. The compiler vectorises these loops, once for each of Highway's targets.

#include "backend/cpu/stats/small_bins.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "backend/cpu/scalar_cast.hpp"
#include "backend/cpu/simd_targets.hpp"
#include "backend/cpu/staged_casts.hpp"
#include "backend/cpu/stats/elements.hpp"
#include "backend/cpu/threads.hpp"
#include "platform/arithmetic.hpp"

#ifndef RESTRIDE_SMALL_BINS_TYPES
#define RESTRIDE_SMALL_BINS_TYPES
namespace restride::detail::cpu {

/// In elements. With its sums it fits the first cache, and 32 bits hold a sum of so many narrow
/// integers.
constexpr std::int64_t bin_tile_elements = 2048;
constexpr std::int64_t deepest_small_bin = 4096;

struct bin_tile {
  const std::byte* first;
  std::span<const std::int64_t> rows;  ///< Their offsets.
  std::int64_t ahead;                  ///< Bytes to the next tile.
  std::int64_t bins;
  std::int64_t columns;   ///< Of each bin.
  std::int64_t channels;  ///< Of each column, which stay apart.
  double divisor;
  double* results;
};

using bin_kernel = void (*)(const bin_tile& tile);

}  // namespace restride::detail::cpu
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/stats/small_bins.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace restride::detail::cpu::HWY_NAMESPACE {
namespace {

using i64 = std::int64_t;

template <int Field, class Total>
Total combined(Total a, Total b) {
  if constexpr (Field == kernels::FIELD_MEAN) return a + b;
  return ((Field == kernels::FIELD_MIN ? b < a : b > a) | (b != b)) ? b : a;
}

template <int Field, int Columns, class Total>
void combine_columns(const Total* __restrict totals, i64 bins, double* __restrict results) {
  for (i64 i = 0; i < bins; ++i) {
    Total total = totals[i * Columns];
#pragma GCC unroll 4
    for (int k = 1; k < Columns; ++k) total = combined<Field>(total, totals[i * Columns + k]);
    results[i] = total;
  }
}

template <int Field, class Total>
HWY_NOINLINE void finish_bins(const bin_tile tile, Total* totals) {
  const i64 count = tile.bins * tile.channels;
  if (tile.columns == 1) {
    combine_columns<Field, 1>(totals, count, tile.results);
  } else if (tile.channels == 1 && (tile.columns == 2 || tile.columns == 4)) {
    (tile.columns == 2 ? combine_columns<Field, 2, Total>
                       : combine_columns<Field, 4, Total>)(totals, count, tile.results);
  } else {
    // Every column is combined with those after it, which vectorises, and then most are dropped.
    HWY_ALIGN Total spans[bin_tile_elements];
    const i64 starts = ((tile.bins - 1) * tile.columns + 1) * tile.channels;
    std::copy_n(totals, starts, spans);
    for (i64 k = 1; k < tile.columns; ++k) {
      for (i64 i = 0; i < starts; ++i)
        spans[i] = combined<Field>(spans[i], totals[i + k * tile.channels]);
    }
    for (i64 c = 0; c < tile.channels; ++c) {
      for (i64 i = 0; i < tile.bins; ++i)
        tile.results[i * tile.channels + c] = spans[i * tile.columns * tile.channels + c];
    }
  }
  for (i64 i = 0; tile.divisor != 1 && i < count; ++i) tile.results[i] /= tile.divisor;
}

template <class Stored, int Field>
HWY_FLATTEN void reduce_tile(const bin_tile& given) {
  using Total =
      std::conditional_t<std::is_integral_v<Stored> && sizeof(Stored) <= 2, std::int32_t, double>;
  const bin_tile tile = given;
  const i64 count = tile.bins * tile.columns * tile.channels;
  HWY_ALIGN Total totals[bin_tile_elements];
  for (std::size_t row = 0; row < tile.rows.size(); ++row) {
    const std::byte* const source = tile.first + tile.rows[row];
    const auto value_at = [&](i64 i) HWY_ATTR -> Total {
      Stored stored;
      std::memcpy(&stored, source + i * sizeof stored, sizeof stored);
      return value_of(stored);
    };
    for (std::size_t line = 0; line < count * sizeof(Stored); line += line_bytes)
      prefetch(source + line, tile.ahead);
    if (row == 0) {
      for (i64 i = 0; i < count; ++i) totals[i] = value_at(i);
    } else {
      for (i64 i = 0; i < count; ++i) totals[i] = combined<Field>(totals[i], value_at(i));
    }
  }
  finish_bins<Field>(tile, totals);
}

bin_kernel target_bin_kernel(dtype type, int field) {
  return with_stored_type(type, [&]<class Stored>(Stored) -> bin_kernel {
    if constexpr (is_wide_integer<Stored> || is_complex<Stored> || is_float8<Stored>) {
      return nullptr;
    } else {
      return field == kernels::FIELD_MEAN  ? reduce_tile<Stored, kernels::FIELD_MEAN>
             : field == kernels::FIELD_MIN ? reduce_tile<Stored, kernels::FIELD_MIN>
             : field == kernels::FIELD_MAX ? reduce_tile<Stored, kernels::FIELD_MAX>
                                           : nullptr;
    }
  });
}

}  // namespace
}  // namespace restride::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace restride::detail::cpu {

HWY_EXPORT(target_bin_kernel);

namespace {

constexpr std::int64_t bin_task_bytes = 128 << 10;

/// A row of bins is dense in memory, and so are its results.
struct bin_rows {
  std::int64_t bins = 0;
  std::int64_t columns = 1;
  std::int64_t channels = 1;
  std::span<const source_axis> rows;   ///< The other reduced axes.
  std::span<const source_axis> outer;  ///< The other kept ones.
};

/// It has no bins if there is no such row.
bin_rows find_bin_rows(const stats_problem& problem) {
  const std::span kept{problem.kept};
  const std::span reduced{problem.reduced};
  const bool has_channels = kept[0].stride == problem.type.size();
  const std::int64_t channels = has_channels ? kept[0].extent : 1;
  const std::size_t along = has_channels ? 1 : 0;
  if (!reduced.empty() && along < kept.size() &&
      channels * reduced[0].extent <= bin_tile_elements / 4 &&
      reduced[0].stride == channels * problem.type.size() &&
      kept[along].stride == reduced[0].stride * reduced[0].extent)
    return {kept[along].extent, reduced[0].extent, channels, reduced.subspan(1),
            kept.subspan(along + 1)};
  return {has_channels ? kept[0].extent : 0, 1, 1, reduced, kept.subspan(1)};
}

}  // namespace

bool reduce_small_bins(const stats_problem& problem, const bindings& run) {
  using i64 = std::int64_t;
  const unsigned wanted = wanted_fields(run);
  const i64 depth = problem.depth();
  if (!std::has_single_bit(wanted) || problem.kept.empty() || depth == 0 ||
      depth > deepest_small_bin || problem.repeats != 1 || problem.skip_nan || problem.no_data)
    return false;
  const int field = std::countr_zero(wanted);
  const bin_kernel kernel = HWY_DYNAMIC_DISPATCH(target_bin_kernel)(problem.type, field);
  const bin_rows shape = find_bin_rows(problem);
  if (kernel == nullptr || shape.bins == 0) return false;

  const field_formats formats = formats_of(run);
  const element_operation cast{.source = dtype::float64, .destination = formats.types[field]};
  const cast_kernel quick_cast = best_cast_kernel(cast);
  const bool divides = field == kernels::FIELD_MEAN && !formats.sums;
  std::vector<i64> rows(depth / shape.columns);
  for (i64 i = 0; i < std::ssize(rows); ++i)
    rows[i] = offset_at(shape.rows.data(), shape.rows.size(), i);
  const i64 bin_bytes = shape.columns * shape.channels * problem.type.size();
  const i64 most_bins = bin_tile_elements / (shape.columns * shape.channels);
  const i64 across = divide_up(shape.bins, most_bins);
  const i64 tiles = problem.results() / (shape.bins * shape.channels) * across;
  const auto offset_of = [&](i64 tile) {
    return offset_at(shape.outer.data(), shape.outer.size(), tile / across) +
           tile % across * most_bins * bin_bytes;
  };
  const std::byte* const source = (run.operands[0] + problem.shift).pointer();
  const i64 tasks = std::clamp(problem.results() * depth * problem.type.size() / bin_task_bytes,
                               i64{1}, std::min(tiles, thread_count() * tasks_per_thread));
  parallel_for(tasks, [&](i64 task) {
    alignas(line_bytes) std::array<double, bin_tile_elements> results;
    i64 tile = tiles * task / tasks;
    for (i64 next = offset_of(tile); tile < tiles * (task + 1) / tasks; ++tile) {
      const i64 offset = std::exchange(next, offset_of(tile + 1));
      const i64 first = tile % across * most_bins;
      const i64 bins = std::min(most_bins, shape.bins - first);
      kernel({source + offset, rows, next - offset, bins, shape.columns, shape.channels,
              divides ? real(depth) : 1, results.data()});
      // A sum of float64 may have overflowed on its way.
      for (i64 i = 0; problem.type == dtype::float64 && field == kernels::FIELD_MEAN &&
                      i < bins * shape.channels;
           ++i) {
        if (std::isfinite(results[i])) continue;
        std::vector<cpu::run> runs;
        list_runs(problem, 0, depth, runs);
        const std::byte* const own =
            source + offset + i / shape.channels * bin_bytes + i % shape.channels * sizeof(double);
        const kernels::finished careful =
            kernels::finish_moments(careful_moments(problem, own, runs), 0);
        results[i] = divides ? careful.mean : careful.sum;
      }
      const i64 place = (tile / across * shape.bins + first) * shape.channels;
      cast_elements(quick_cast, cast, reinterpret_cast<std::byte*>(results.data()),
                    run.operands[1 + field].pointer() + place * cast.destination.size(),
                    bins * shape.channels, {});
    }
  });
  return true;
}

}  // namespace restride::detail::cpu
#endif
