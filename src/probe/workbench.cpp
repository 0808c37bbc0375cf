#include "probe/workbench.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include <restride/error.hpp>

#include "backend/cpu/threads.hpp"
#include "probe/levels.hpp"

namespace restride::detail::probing {
namespace {

// Unless told how many, a row takes the samples that fit its time.
constexpr double row_seconds = 0.1;
constexpr double least_samples = 5;
constexpr double most_samples = 15;
constexpr std::int64_t fill_block_words = 16 * kibibyte;
constexpr std::int64_t checked_together = 4096;
// A timer may be too coarse to see a tiny test at all.
constexpr double least_seconds = 1e-9;

}  // namespace

pending_time time_on(stream_backend& queue, const std::function<void()>& work) {
  auto start = queue.record();
  work();
  return [start = std::move(start), end = queue.record()] {
    end->synchronize();
    return end->seconds_since(*start);
  };
}

std::int64_t workbench::transfer_bytes(std::int64_t size) {
  return std::min(size / 2, 128 * mebibyte);
}

std::int64_t workbench::sums_bytes(std::int64_t size) {
  return std::max(size / 1024, mebibyte);
}

// On the host: the staging buffer and one for each direction.
std::int64_t workbench::memory_needed(std::int64_t size, bool shares_host_memory) {
  return 2 * size + sums_bytes(size) + (shares_host_memory ? 3 * transfer_bytes(size) : 0);
}

workbench::workbench(target& device, std::vector<std::int64_t> caches, std::int64_t size,
                     std::optional<int> iterations)
    : device_{device},
      caches_{std::move(caches)},
      size_{size},
      iterations_{iterations},
      source_{device.queue(), size},
      destination_{device.queue(), size},
      sums_{device.queue(), sums_bytes(size)},
      staging_{device.queue().owner().allocate_pinned(transfer_bytes(size))},
      expected_{device.shape(), size / word_bytes} {
  const auto steps = static_cast<u32>(fill_block_words / device.shape().block_threads);
  device.run({.args = {.count = 0, .pattern = PROBE_FILL, .steps = steps, .stride = 0, .seed = 0},
              .blocks = size / word_bytes / fill_block_words,
              .source = sums(),
              .destination = source()});
}

// After a failure, a download to the staging buffer may still be under way.
workbench::~workbench() {
  try {
    device_.queue().synchronize();
  } catch (const error&) {  // NOLINT(bugprone-empty-catch): the first failure is being reported.
  }
}

void workbench::time(probe_result& row, const std::function<pending_time()>& start) {
  const double warm_up_seconds = std::max(start()(), least_seconds);
  const double fitting = std::clamp(row_seconds / warm_up_seconds, least_samples, most_samples);
  std::vector<pending_time> pending(iterations_.value_or(static_cast<int>(fitting)));
  // A GPU works on this one while the samples are queued.
  if (device_.info().is_gpu) start();
  for (pending_time& sample : pending) sample = start();
  std::vector<double> seconds(pending.size());
  std::ranges::transform(pending, seconds.begin(), [](const pending_time& sample) {
    return std::max(sample(), least_seconds);
  });
  timed_seconds_ += std::accumulate(seconds.begin(), seconds.end(), 0.0);
  row.seconds = quantile(seconds, 0.5);
  row.spread = (quantile(seconds, 0.75) - quantile(seconds, 0.25)) / row.seconds;
}

void workbench::check_word(std::string_view test, std::int64_t index, u32 found,
                           u32 expected) const {
  if (found == expected) return;
  throw device_error{
      fmt::format("probe: {} gave a wrong result on {}: word {} of its output is {:#010x}, not "
                  "{:#010x}",
                  test, device_.queue().owner().where().to_string(), index, found, expected)};
}

void workbench::check_sums(std::string_view test, const launch& kernel) {
  std::vector<u32> expected(kernel.blocks);
  std::vector<u32> found(kernel.blocks);
  device_.queue().download({kernel.destination}, found.data(), kernel.blocks * word_bytes);
  device_.queue().synchronize();
  cpu::parallel_for(kernel.blocks,
                    [&](u64 block) { expected[block] = expected_.block_sum(kernel, block); });
  for (std::int64_t block = 0; block < kernel.blocks; ++block) {
    check_word(test, block, found[block], expected[block]);
  }
}

void workbench::check_host(std::string_view test, const u32* words, std::int64_t first,
                           std::int64_t count, const probe_args& args) const {
  cpu::parallel_for((count + checked_together - 1) / checked_together, [&](std::int64_t piece) {
    const std::int64_t begin = piece * checked_together;
    const std::int64_t length = std::min(checked_together, count - begin);
    u32 expected[checked_together];
    expected_words(args, first + begin, expected, length);
    if (std::equal(expected, expected + length, words + begin)) return;
    const auto [wanted, found] = std::mismatch(expected, expected + length, words + begin);
    check_word(test, first + (found - words), *found, *wanted);
  });
}

void workbench::check_buffer(std::string_view test, void* buffer, std::int64_t bytes,
                             const probe_args& args) {
  for (std::int64_t begin = 0; begin < bytes; begin += transfer_bytes(size_)) {
    const std::int64_t length = std::min(transfer_bytes(size_), bytes - begin);
    device_.queue().download({buffer, begin}, staging_.get(), length);
    device_.queue().synchronize();
    check_host(test, static_cast<const u32*>(staging_.get()), begin / word_bytes,
               length / word_bytes, args);
  }
}

}  // namespace restride::detail::probing
