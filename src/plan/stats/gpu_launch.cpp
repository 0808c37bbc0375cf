// Fits a problem to the kernels that kernels/stats/args.h describes: which axis the runs lie along,
// how many threads share an accumulator, and how many blocks.

#include "plan/stats/gpu_launch.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "plan/common/encoding.hpp"
#include "plan/profile/gpu.hpp"
#include "platform/arithmetic.hpp"

namespace restride::detail::gpu {
namespace {

using namespace kernels;
using axes = std::vector<source_axis>;

constexpr i64 fast_division_limit = i64{1} << 31;
// Beyond so many numbers, floats would lose more than 2^-27 to a pivot that is an outlier.
constexpr i64 deepest_share = i64{1} << 25;
using namespace tuning::gpu_launch;
using tuning::burst_bytes;

i64 power_of_two_within(i64 n) {
  return static_cast<i64>(std::bit_floor(static_cast<u64>(std::max<i64>(n, 1))));
}

stats_axis encode(source_axis axis) {
  const auto count = static_cast<u64>(std::max<i64>(axis.extent, 1));
  if (axis.extent >= fast_division_limit) return {axis.stride, count, 0, 0};
  const fast_divisor by = divisor_of(static_cast<i64>(count));
  return {axis.stride, count, by.multiplier, by.shift};
}

/// The largest power of two, up to `limit`, that divides every stride.
i64 common_alignment(const axes& all, i64 limit) {
  for (const source_axis& axis : all) limit = std::gcd(limit, axis.stride);
  return limit;
}

u8 number_kind(dtype type) {
  if (type == dtype::boolean) return NUMBER_BOOL;
  if (type == dtype::float8_e4m3fn) return NUMBER_E4M3;
  if (type == dtype::float8_e5m2) return NUMBER_E5M2;
  if (type == dtype::float8_e8m0fnu) return NUMBER_E8M0;
  if (type.is_float()) return NUMBER_FLOAT;
  return type.is_signed_integer() ? NUMBER_SIGNED : NUMBER_UNSIGNED;
}

class planner {
 public:
  planner(const stats_problem& problem, const device_traits& traits, i64 offset)
      : problem_{problem},
        launch_{.columns = sums_columns(problem)},
        size_{problem.type.size()},
        load_bytes_{launch_.columns ? COLUMN_VECTOR_BYTES : ROW_VECTOR_BYTES},
        reduced_{problem.reduced},
        kept_{problem.kept} {
    launch_.threads = static_cast<int>(
        power_of_two_within(std::min<i64>(STATS_THREADS, traits.max_block_threads)));
    resident_blocks_ =
        i64{traits.sm_count} * (launch_.columns ? COLUMN_BLOCKS_PER_SM : ROW_BLOCKS_PER_SM);
    args_.origin = offset + problem.shift;
    args_.source_begin = offset + problem.footprint.begin;
    args_.source_end = offset + problem.footprint.end;
    args_.number = number_kind(problem.type);
    args_.skips_nan = problem.skip_nan;
    args_.skips_no_data = problem.no_data.has_value();
    args_.no_data = problem.no_data.value_or(0);
    args_.misaligned =
        common_alignment(kept_, common_alignment(reduced_, std::gcd(size_, offset))) != size_;
  }

  stats_launch plan() {
    if (launch_.columns) {
      lay_columns();
      subgroup_columns();
    } else {
      lay_rows();
      subgroup_rows();
    }
    choose_pace();
    split();
    encode_axes();
    plan_merge();
    launch_.args = args_;
    return launch_;
  }

 private:
  [[nodiscard]] i64 lanes() const { return load_bytes_ / size_; }
  [[nodiscard]] i64 loads() const { return i64{BATCH_WORDS} * 4 / load_bytes_; }

  /// The most elements that can lie between a run's start and the aligned vector that holds it.
  [[nodiscard]] i64 longest_head() const {
    if (args_.gathers != 0) return 0;
    const i64 period = common_alignment(kept_, common_alignment(reduced_, load_bytes_));
    return ((args_.origin & (period - 1)) + load_bytes_ - period) / size_;
  }

  void set_runs(source_axis run, i64 width, i64 run_steps) {
    args_.run_length = run.extent;
    args_.run_stride = run.stride;
    args_.width = width;
    args_.run_steps = encode({run_steps, 0});
    args_.steps = steps_ = run.extent == 0 ? 0 : run_steps * product_of_extents(reduced_);
    args_.accumulators = accumulators_ = width * product_of_extents(kept_);
  }

  void lay_rows() {
    source_axis run{1, size_};
    if (!reduced_.empty()) {
      run = reduced_.front();
      reduced_.erase(reduced_.begin());
    }
    args_.gathers = args_.misaligned != 0 || run.stride != size_;
    set_runs(run, 1, divide_up(run.extent + longest_head(), lanes()));
  }

  /// Where blocks must share a row, takes enough rows at a time to fill whole bursts. Blocks do
  /// not keep in step, so a burst that two of them share is fetched twice.
  [[nodiscard]] i64 widen_merged_rows(i64 merged_rows, i64 channels, i64 rows) const {
    const i64 burst = burst_bytes / size_;
    const i64 wide = burst / std::gcd(burst, channels);
    const bool is_shared = merged_rows * channels / lanes() > launch_.threads;
    // The wider row must fit a wave several times over, or much of the wave stays idle.
    const bool fits = wide * channels / lanes() * 8 <= resident_blocks_ * launch_.threads;
    return is_shared && fits && rows >= wide * loads() * ample_batches ? wide : merged_rows;
  }

  void lay_columns() {
    const channel_axis channels = innermost_kept(problem_);
    const source_axis row = channels.axis;
    kept_ = channels.others;
    args_.origin += channels.shift;
    args_.channels = row.extent;
    args_.channel_step = channels.result_step;
    args_.reversed = channels.reversed;
    args_.gathers = args_.misaligned != 0 || row.stride != size_;

    // Rows that lie end to end are taken several at a time, so that they fill whole vectors. Each
    // of the several is a part to merge, which pays only if there are many rows.
    const i64 merged_rows = lanes() / std::gcd(lanes(), row.extent);
    if (args_.gathers == 0 && !reduced_.empty() && reduced_.front().stride == row.extent * size_ &&
        (merged_rows == 1 || reduced_.front().extent >= merged_rows * loads() * ample_batches)) {
      const axes outer{reduced_.begin() + 1, reduced_.end()};
      if (common_alignment(outer, load_bytes_) == load_bytes_) {
        const i64 length = reduced_.front().extent * row.extent;
        reduced_ = outer;
        merged_rows_ = widen_merged_rows(merged_rows, row.extent, length / row.extent);
        args_.wraps = 1;
        set_runs({length, size_}, merged_rows_ * row.extent / lanes(),
                 divide_up(length + longest_head(), merged_rows_ * row.extent));
        return;
      }
    }
    // A lane must see the same channel in every row.
    if (common_alignment(reduced_, load_bytes_) != load_bytes_) args_.gathers = 1;
    set_runs(row, divide_up(row.extent + longest_head(), lanes()), 1);
  }

  /// The subgroup that gives each thread ample work or, if that leaves the device idle, a larger
  /// one.
  [[nodiscard]] i64 wanted_subgroup() const {
    const i64 batches = divide_up(steps_, loads());
    const i64 to_fill = resident_blocks_ * launch_.threads / accumulators_;
    return std::clamp<i64>(std::max(batches / ample_batches, std::min(batches, to_fill)), 1,
                           launch_.threads);
  }

  void subgroup_rows() {
    const i64 for_lines = std::min(divide_up(steps_, loads()), line_bytes / load_bytes_);
    i64 down = std::max(wanted_subgroup(), for_lines);
    // Where the device has room, no thread need wait for a second batch.
    if (2 * power_of_two_within(down) * accumulators_ <= resident_blocks_ * launch_.threads)
      down = 2 * down - 1;
    args_.down = power_of_two_within(std::min<i64>(down, launch_.threads));
    args_.across = launch_.threads / args_.down;
  }

  /// Takes the shape of block that leaves the fewest threads idle, and of those the tallest: its
  /// subgroup merges in shared memory what would otherwise be parts.
  void subgroup_columns() {
    const i64 threads = launch_.threads;
    const i64 narrowest = std::min({accumulators_, threads, 2 * line_bytes / load_bytes_});
    const i64 tallest = wanted_subgroup();
    const i64 burst = burst_bytes / load_bytes_;
    double best = 0;
    for (i64 down = std::min(tallest, threads / narrowest); down >= 1; --down) {
      const i64 room = threads / down;
      const i64 unit =
          accumulators_ > room && room >= burst && args_.width % burst == 0 ? burst : 1;
      const i64 tiles = divide_up(accumulators_, room / unit * unit);
      double busy = static_cast<double>(accumulators_ * down) / static_cast<double>(tiles);
      // A wave holds each tile the same number of times.
      if (tiles < resident_blocks_) {
        busy *= 1 - static_cast<double>(resident_blocks_ % tiles) /
                        static_cast<double>(resident_blocks_);
      }
      if (busy <= best * 1.03) continue;
      best = busy;
      args_.down = down;
      args_.across =
          unit * (tiles > resident_blocks_ ? room / unit : divide_up(accumulators_, tiles * unit));
    }
  }

  /// Pads rows to whole batches of a part of the subgroup, so that a batch is located only once.
  void choose_pace() {
    args_.pace = args_.down;
    const auto run_steps = static_cast<i64>(args_.run_steps.count);
    if (launch_.columns || reduced_.empty() || args_.gathers != 0) return;
    // At most a fifth of the steps is then padding, and in longer rows a ninth. More costs nothing
    // while the device has threads to spare.
    const bool has_room =
        steps_ * accumulators_ <= 2 * resident_blocks_ * launch_.threads * loads();
    const i64 batches = run_steps / loads();
    const i64 least = has_room ? 1 : burst_bytes / load_bytes_;
    const i64 pace = power_of_two_within(std::clamp<i64>(batches / 8, least, WARP_SIZE));
    if (batches < (has_room ? 1 : 4 * least) || pace >= args_.down) return;
    set_runs({args_.run_length, args_.run_stride}, 1,
             divide_up(run_steps, pace * loads()) * pace * loads());
    if (has_room) subgroup_rows();
    args_.pace = pace;
  }

  /// The fewest blocks for a tile that leave its threads as few batches as `most` would, or one if
  /// that saves less than a merge takes.
  [[nodiscard]] i64 useful_splits(i64 most, i64 batches) const {
    const i64 each = std::max<i64>(divide_up(batches, std::max<i64>(most, 1)), 1);
    if (each >= ample_batches) return most;
    return merged_rows_ == 1 && batches - each <= batches_in_a_merge ? 1 : divide_up(batches, each);
  }

  /// One wave of blocks, unless threads would get too many batches.
  void split() {
    const i64 tiles = divide_up(accumulators_, args_.across);
    const i64 batches = divide_up(steps_, loads() * args_.down);
    const i64 waves = divide_up(divide_up(batches, MAX_BATCHES) * tiles, resident_blocks_);
    const i64 splits = std::max({useful_splits(waves * resident_blocks_ / tiles, batches),
                                 divide_up(batches, MAX_BATCHES), i64{1}});
    launch_.blocks = tiles * splits;
    if (launch_.blocks * merged_rows_ >= fast_division_limit) {
      throw unsupported_error{
          fmt::format("stats: {} results of {} elements each are more than a GPU can launch",
                      problem_.results(), problem_.depth())};
    }
    args_.splits = splits;
    args_.by_splits = divisor_of(splits);
    args_.by_fast = divisor_of(launch_.columns ? args_.across : args_.down);
    if (launch_.columns) {
      args_.ahead = splits * args_.down * loads() * static_cast<i64>(args_.width) * lanes();
    }
    args_.output = {
        .offsets = {},
        .ddof = problem_.ddof,
        .repeats = problem_.repeats,
        .float_size = 0,
        .wanted = 0,
        .parts = static_cast<u32>(splits * merged_rows_),
        .bias = problem_.type.is_signed_integer() && size_ <= 2 ? 1U << (8 * size_ - 1) : 0,
        .types = {},
        .sums = 0,
        .are_whole = 0};
  }

  void encode_axes() {
    if (reduced_.size() + kept_.size() > STATS_MAX_AXES) {
      throw unsupported_error{fmt::format(
          "stats: {} axes remain once neighbours are merged, and a GPU takes {}; copy the view "
          "with its kept axes first",
          reduced_.size() + kept_.size() + 1, STATS_MAX_AXES + 1)};
    }
    args_.reduced_rank = reduced_.size();
    args_.kept_rank = kept_.size();
    std::ranges::transform(kept_, std::ranges::transform(reduced_, args_.axes, encode).out, encode);
    args_.huge = std::max(steps_, accumulators_) >= fast_division_limit - launch_.threads;
    if (args_.huge == 0) args_.by_width = divisor_of(static_cast<i64>(args_.width));
  }

  void plan_merge() {
    const i64 parts = args_.output.parts;
    if (parts == 1) return;
    const i64 results = problem_.results();
    const i64 down = power_of_two_within(
        std::min({parts, i64{launch_.threads}, resident_blocks_ * launch_.threads / 2 / results}));
    launch_.scratch_bytes = results * parts * i64{sizeof(moments)};
    launch_.merge_blocks = divide_up(results * down, launch_.threads);
    launch_.merge = {static_cast<u64>(results), static_cast<u32>(down),
                     static_cast<u32>(std::countr_zero<u64>(down)), args_.output};
    args_.keeps_shares = problem_.depth() <= deepest_share;
  }

  const stats_problem& problem_;
  stats_launch launch_;
  stats_args args_{};
  i64 size_;
  i64 load_bytes_;
  axes reduced_;
  axes kept_;
  i64 resident_blocks_ = 0;
  i64 steps_ = 0;
  i64 accumulators_ = 0;
  i64 merged_rows_ = 1;
};

}  // namespace

bool sums_columns(const stats_problem& problem) {
  const i64 stride = innermost_kept(problem).axis.stride;
  return stride != 0 && (problem.reduced.empty() || stride < problem.reduced.front().stride);
}

stats_launch plan_stats(const stats_problem& problem, const device_traits& traits, i64 offset) {
  return planner{problem, traits, offset}.plan();
}

std::string stats_launch::describe() const {
  return fmt::format(
      "{}, {}: {} blocks of {} subgroups of {} threads; {}", columns ? "columns" : "rows",
      args.gathers != 0 ? "element by element" : "in aligned vectors", blocks, args.across,
      args.down,
      scratch_bytes == 0 ? "one kernel"
                         : fmt::format("a second kernel merges {} parts of each result, {} bytes",
                                       args.output.parts, scratch_bytes));
}

}  // namespace restride::detail::gpu
