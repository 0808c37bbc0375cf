#include "cli/bench/stats_verify.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <mutex>

#include <fmt/core.h>

#include "cli/bench/numbers.hpp"
#include "cli/bench/parallel.hpp"

namespace restride::cli::bench {
namespace {

// So many results take turns over so many elements each, which keeps any layout in the cache.
constexpr std::int64_t results_at_once = 64;
constexpr std::int64_t piece = 512;
constexpr std::int64_t part = piece * 2048;

/// About the first element, which in the benchmark's data is never far from the mean.
struct sums {
  long double sum = 0;
  long double squares = 0;
  double magnitude = 0;
  double first = 0;
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  void add(const sums& other) {
    sum += other.sum;
    squares += other.squares;
    magnitude += other.magnitude;
    first = other.first;
    low = std::min(low, other.low);
    high = std::max(high, other.high);
  }
};

using sums_block = std::array<sums, results_at_once>;

void list_offsets(const layout& source, const dims& axes, std::int64_t first,
                  std::span<std::int64_t> offsets) {
  dims index = axes;
  std::int64_t offset = 0;
  for (int i = axes.size() - 1; i >= 0; --i) {
    index[i] = first % source.shape()[axes[i]];
    first /= source.shape()[axes[i]];
    offset += index[i] * source.strides()[axes[i]];
  }
  for (std::int64_t& next : offsets) {
    next = offset;
    for (int i = axes.size() - 1; i >= 0; --i) {
      const std::int64_t move = index[i] + 1 == source.shape()[axes[i]] ? -index[i] : 1;
      index[i] += move;
      offset += move * source.strides()[axes[i]];
      if (move == 1) break;
    }
  }
}

sums sum_piece(dtype type, const std::byte* base, std::span<const std::int64_t> offsets) {
  std::byte packed[piece * 8];
  const auto pack = [&](auto element) {
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      std::memcpy(packed + i * sizeof element, base + offsets[i], sizeof element);
    }
  };
  if (type.size() == 1) pack(std::uint8_t{});
  if (type.size() == 2) pack(std::uint16_t{});
  if (type.size() == 4) pack(std::uint32_t{});
  if (type.size() == 8) pack(std::uint64_t{});
  double values[piece];
  const std::span<double> used{values, offsets.size()};
  decode(type, packed, used);

  double first = 0;
  decode(type, base, {&first, 1});
  sums out{.first = first};
  double sum = 0;
  double squares = 0;
  for (const double x : used) {
    sum += x - first;
    squares += (x - first) * (x - first);
    out.magnitude += std::abs(x);
    out.low = std::min(out.low, x);
    out.high = std::max(out.high, x);
  }
  out.sum = sum;
  out.squares = squares;
  return out;
}

sums_block sum_block(const stats_case& job, const std::byte* stored, std::int64_t block,
                     std::int64_t begin, std::int64_t end) {
  std::int64_t origins[results_at_once];
  const auto width = static_cast<std::size_t>(
      std::min(results_at_once, job.results.size() - block * results_at_once));
  list_offsets(job.source, job.kept, block * results_at_once, {origins, width});
  sums_block out;
  for (; begin < end; begin += piece) {
    std::int64_t room[piece];
    const std::span offsets{room, static_cast<std::size_t>(std::min(piece, end - begin))};
    list_offsets(job.source, job.reduced, begin, offsets);
    for (std::size_t i = 0; i < width; ++i) {
      out[i].add(sum_piece(job.source.dtype(), stored + job.source.offset() + origins[i], offsets));
    }
  }
  return out;
}

std::optional<std::string> compare(const stats_case& job, std::int64_t result, const sums& exact,
                                   const std::byte* results) {
  const std::int64_t count = job.source.size() / job.results.size();
  const auto n = static_cast<long double>(count);
  const auto var = static_cast<double>((exact.squares - exact.sum * exact.sum / n) / n);
  const dtype type = job.source.dtype();
  const double bound = type.is_float() && type != dtype::float64 ? 1e-6 : 1e-12;
  struct expectation {
    const char* name;
    double value;
    double slack;
  };
  const std::array<expectation, stats_case::fields> fields{
      {{"count", static_cast<double>(count), 0},
       {"mean", static_cast<double>(exact.first + exact.sum / n),
        bound * exact.magnitude / static_cast<double>(count)},
       {"var", var, 2 * bound * var},
       {"std", std::sqrt(var), bound * std::sqrt(var)},
       {"min", exact.low, 0},
       {"max", exact.high, 0}}};
  for (std::int64_t field = 0; field < stats_case::fields; ++field) {
    double actual = 0;
    decode(field == 0 ? dtype::int64 : dtype::float64,
           results + (field * job.results.size() + result) * 8, {&actual, 1});
    if (!(std::abs(actual - fields[field].value) <= fields[field].slack)) {
      return fmt::format("{} of result {} is {}, not {}", fields[field].name, result, actual,
                         fields[field].value);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_fault(const stats_case& job, const std::byte* stored,
                                      const std::byte* results) {
  const std::int64_t count = job.results.size();
  const std::int64_t depth = job.source.size() / count;
  const std::int64_t blocks = (count + results_at_once - 1) / results_at_once;
  std::mutex mutex;
  std::optional<std::string> fault;
  const auto check = [&](std::int64_t block, const sums_block& exact) {
    const std::int64_t first = block * results_at_once;
    for (std::int64_t i = 0; i < std::min(results_at_once, count - first); ++i) {
      if (auto found = compare(job, first + i, exact[i], results)) {
        const std::lock_guard lock{mutex};
        fault = std::move(found);
        return;
      }
    }
  };
  if (depth <= part) {
    parallel_for(blocks, 1, [&](std::int64_t block, std::int64_t /*end*/) {
      check(block, sum_block(job, stored, block, 0, depth));
    });
    return fault;
  }
  for (std::int64_t block = 0; block < blocks; ++block) {
    sums_block all;
    parallel_for(depth, part, [&](std::int64_t begin, std::int64_t end) {
      const sums_block some = sum_block(job, stored, block, begin, end);
      const std::lock_guard lock{mutex};
      for (std::int64_t i = 0; i < results_at_once; ++i) all[i].add(some[i]);
    });
    check(block, all);
  }
  return fault;
}

}  // namespace restride::cli::bench
