// Sizes each kernel's launch, times it, and checks the output of the last timed launch.

#include <algorithm>

#include "probe/levels.hpp"
#include "probe/tests.hpp"

namespace restride::detail::probing {
namespace {

constexpr std::int64_t line_bytes = PROBE_LINE_WORDS * word_bytes;
constexpr std::int64_t in_cache_bytes = 16 * kibibyte;

/// How much work a block and a launch get.
struct pacing {
  // Short, so that the blocks that run together span less than the last cache and share no line.
  std::int64_t read_block_bytes;
  std::int64_t first_cache_block_bytes;  ///< Long enough to hide the start of a block.
  std::int64_t write_block_bytes;        ///< A block has at least one tile.
  std::int64_t bytes_per_random_load;    ///< Of the footprint, in one launch.
  u32 random_steps;
  u32 near_chase_steps;  ///< Up to a mebibyte.
  u32 far_chase_steps;
  double wake_up_seconds;
};
// On an H100, reads of 32 KiB a block are the fastest from DRAM, and give the sharpest edge of L2.
constexpr pacing gpu_pacing{.read_block_bytes = 32 * kibibyte,
                            .first_cache_block_bytes = 512 * kibibyte,
                            .write_block_bytes = 0,
                            .bytes_per_random_load = 128,
                            .random_steps = 16,
                            .near_chase_steps = 1 << 15,
                            .far_chase_steps = 1 << 13,
                            .wake_up_seconds = 0.2};
constexpr pacing cpu_pacing{.read_block_bytes = 256 * kibibyte,
                            .first_cache_block_bytes = 256 * kibibyte,
                            .write_block_bytes = 256 * kibibyte,
                            .bytes_per_random_load = 1024,
                            .random_steps = 128,
                            .near_chase_steps = 1 << 18,
                            .far_chase_steps = 1 << 14,
                            .wake_up_seconds = 0.02};

const pacing& pace(const workbench& bench) {
  return bench.device().info().is_gpu ? gpu_pacing : cpu_pacing;
}

u32 steps_for(std::int64_t block_bytes, std::int64_t tile_bytes) {
  return static_cast<u32>(std::max<std::int64_t>(block_bytes / tile_bytes, 1));
}

std::int64_t row_bytes(const workbench& bench, int width) {
  return word_bytes * width * bench.device().shape().block_threads;
}

std::int64_t read_tile_bytes(const workbench& bench, int width) {
  return row_bytes(bench, width) * bench.device().shape().read_rows(width);
}

launch reading(const workbench& bench, u32 pattern, int width, std::int64_t count, u32 steps,
               std::int64_t blocks) {
  return {.args = {static_cast<u64>(count), pattern, steps, 0, 0},
          .width = width,
          .blocks = std::clamp<std::int64_t>(blocks, 1, bench.most_blocks()),
          .source = bench.source(),
          .destination = bench.sums()};
}

void describe(const workbench& bench, probe_result& row, std::int64_t footprint, std::int64_t bytes,
              const char* counting) {
  row.footprint_bytes = footprint;
  row.level = level_of(footprint, bench.caches());
  row.bytes = bytes;
  row.counting = counting;
}

void time_launches(workbench& bench, probe_result& row, launch& kernel) {
  bench.time(row, [&] {
    kernel.args.seed = bench.next_seed();
    return bench.device().run_timed(kernel);
  });
}

// `step_bytes` is what a block reads in one step.
void measure_reads(workbench& bench, probe_result& row, launch kernel, std::int64_t footprint,
                   std::int64_t step_bytes, const char* counting = "read") {
  describe(bench, row, footprint, kernel.blocks * kernel.args.steps * step_bytes, counting);
  time_launches(bench, row, kernel);
  bench.check_sums(row.test, kernel);
}

// Reads each byte of the buffer once.
launch one_pass(const workbench& bench, u32 pattern, int width, std::int64_t tile_bytes) {
  const u32 steps = steps_for(pace(bench).read_block_bytes, tile_bytes);
  const std::int64_t blocks = bench.size() / (steps * tile_bytes);
  return reading(bench, pattern, width, blocks * steps, steps, blocks);
}

void measure_one_pass(workbench& bench, probe_result& row, u32 pattern, std::int64_t tile_bytes) {
  const launch kernel = one_pass(bench, pattern, *row.width, tile_bytes);
  measure_reads(bench, row, kernel, kernel.blocks * kernel.args.steps * tile_bytes, tile_bytes);
}

// Reads a footprint over and over, until a launch is long enough to time.
launch many_passes(const workbench& bench, u32 pattern, int width, std::int64_t footprint) {
  const std::int64_t tile_bytes = read_tile_bytes(bench, width);
  const std::int64_t first_cache = bench.caches().empty() ? in_cache_bytes : bench.caches().front();
  const bool is_near = footprint <= first_cache;
  const u32 steps = steps_for(
      is_near ? pace(bench).first_cache_block_bytes : pace(bench).read_block_bytes, tile_bytes);
  std::int64_t bytes = bench.size();
  if (is_near && bench.device().info().is_gpu) bytes *= 4;
  // A CPU's threads take distant blocks, so two would walk the same pass side by side and share it.
  const bool overflows = !bench.caches().empty() && footprint > bench.caches().back() / 2;
  if (overflows && !bench.device().info().is_gpu) bytes = footprint;
  return reading(bench, pattern, width, footprint / tile_bytes, steps,
                 bytes / (steps * tile_bytes));
}

void measure_many_passes(workbench& bench, probe_result& row, int width, std::int64_t footprint) {
  const std::int64_t tile_bytes = read_tile_bytes(bench, width);
  measure_reads(bench, row, many_passes(bench, PROBE_LINEAR, width, footprint),
                footprint / tile_bytes * tile_bytes, tile_bytes);
}

std::int64_t write_tile_bytes(const workbench& bench, int width) {
  return row_bytes(bench, width) * bench.device().shape().write_rows(width);
}

// Covers as much of the destination's first `room` bytes as whole blocks do.
launch writing(const workbench& bench, u32 pattern, int width, std::int64_t room) {
  const std::int64_t tile_bytes = write_tile_bytes(bench, width);
  const u32 steps = steps_for(pace(bench).write_block_bytes, tile_bytes);
  return {.args = {static_cast<u64>(room / word_bytes), pattern, steps, 0, 0},
          .width = width,
          .blocks = room / (steps * tile_bytes),
          .source = bench.source(),
          .destination = bench.destination()};
}

// Or a copy that did nothing would pass on the work of the last one.
void spoil_destination(workbench& bench, std::string_view test) {
  launch kernel = writing(bench, PROBE_WRITE, 1, bench.size());
  kernel.args.seed = bench.next_seed();
  bench.device().run(kernel);
  bench.check_buffer(test, bench.destination(), line_bytes, kernel.args);
}

// `streams` is the number of arrays that the pattern walks through together.
void measure_writes(workbench& bench, probe_result& row, u32 pattern, int width, std::int64_t room,
                    int streams) {
  launch kernel = writing(bench, pattern, width, room);
  const std::int64_t bytes = kernel.blocks * kernel.args.steps * write_tile_bytes(bench, width);
  describe(bench, row, streams * bytes, streams * bytes, streams == 1 ? "written" : "read+written");
  if (pattern != PROBE_WRITE) spoil_destination(bench, row.test);
  time_launches(bench, row, kernel);
  bench.check_buffer(row.test, bench.destination(), bytes, kernel.args);
}

}  // namespace

void wake_up(workbench& bench) {
  const launch kernel = one_pass(bench, PROBE_LINEAR, 1, read_tile_bytes(bench, 1));
  for (const stopwatch awake; awake.seconds() < pace(bench).wake_up_seconds;) {
    bench.device().run(kernel);
    bench.device().queue().synchronize();
  }
}

void measure_read_single(workbench& bench, probe_result& row) {
  // One tile would let a clever compiler take the loads out of the loop.
  constexpr int tiles = 2;
  const std::int64_t tile_bytes = read_tile_bytes(bench, *row.width);
  measure_reads(bench, row, many_passes(bench, PROBE_SINGLE, *row.width, tiles * tile_bytes),
                tiles * tile_bytes / bench.device().shape().block_threads, tile_bytes, "requested");
}

void measure_read_linear(workbench& bench, probe_result& row) {
  const std::int64_t two_tiles = 2 * read_tile_bytes(bench, *row.width);
  measure_many_passes(bench, row, *row.width, std::max(in_cache_bytes, two_tiles));
}

void measure_read_uncached(workbench& bench, probe_result& row) {
  measure_one_pass(bench, row, PROBE_LINEAR, read_tile_bytes(bench, *row.width));
}

void measure_read_uncoalesced(workbench& bench, probe_result& row) {
  measure_one_pass(bench, row, PROBE_UNCOALESCED,
                   row_bytes(bench, *row.width) * PROBE_RUN_ELEMENTS);
}

// Each launch has a seed of its own, so it finds nothing of the last one in the cache.
void measure_read_random(workbench& bench, probe_result& row) {
  const geometry& shape = bench.device().shape();
  const std::int64_t group_bytes = (word_bytes * *row.width) << PROBE_RANDOM_SHIFT;
  const std::int64_t groups = bench.size() / group_bytes;
  const u32 steps = pace(bench).random_steps;
  const std::int64_t loads = bench.size() / pace(bench).bytes_per_random_load;
  const launch kernel = reading(bench, PROBE_RANDOM, *row.width, groups, steps,
                                loads / steps / shape.block_threads / shape.chains);
  measure_reads(bench, row, kernel, groups * group_bytes,
                row_bytes(bench, *row.width) * shape.chains, "requested");
}

void measure_write_linear(workbench& bench, probe_result& row) {
  measure_writes(bench, row, PROBE_WRITE, *row.width, bench.size(), 1);
}

void measure_copy(workbench& bench, probe_result& row) {
  measure_writes(bench, row, PROBE_COPY, *row.width, bench.size(), 2);
}

void measure_triad(workbench& bench, probe_result& row) {
  row.width = 4;
  measure_writes(bench, row, PROBE_TRIAD, *row.width, bench.size() / 2, 3);
}

void measure_memcpy(workbench& bench, probe_result& row) {
  target& device = bench.device();
  describe(bench, row, 2 * bench.size(), 2 * bench.size(), "read+written");
  spoil_destination(bench, row.test);
  bench.time(row, [&] {
    return time_on(device.queue(),
                   [&] { device.copy_bytes(bench.source(), bench.destination(), bench.size()); });
  });
  bench.check_buffer(row.test, bench.destination(), bench.size(), {0, PROBE_COPY, 0, 0, 0});
}

void measure_footprint(workbench& bench, probe_result& row) {
  row.width = bench.device().info().is_gpu ? 4 : 8;
  measure_many_passes(bench, row, *row.width, *row.footprint_bytes);
}

void measure_stride(workbench& bench, probe_result& row) {
  row.width = 1;
  const std::int64_t tile_bytes = read_tile_bytes(bench, 1);
  const std::int64_t tile_span = tile_bytes / word_bytes * *row.stride_bytes;
  const std::int64_t tiles = bench.size() / tile_span;
  const std::int64_t visits = tiles * std::max<std::int64_t>(*row.stride_bytes / line_bytes, 1);
  // A block spans as many lines as one of a linear read does.
  const std::int64_t spanned = tile_bytes / word_bytes * std::min(*row.stride_bytes, line_bytes);
  const u32 steps = steps_for(pace(bench).read_block_bytes, spanned);
  launch kernel = reading(bench, PROBE_STRIDED, 1, tiles, steps, visits / steps);
  kernel.args.stride = static_cast<u32>(*row.stride_bytes / word_bytes);
  measure_reads(bench, row, kernel, tiles * tile_span, tile_bytes, "requested");
}

void measure_latency(workbench& bench, probe_result& row) {
  target& device = bench.device();
  const std::int64_t footprint = *row.footprint_bytes;
  const std::int64_t nodes = footprint / line_bytes;
  constexpr std::int64_t block_nodes = 4096;
  device.run({.args = {static_cast<u64>(nodes), PROBE_LINK,
                       steps_for(block_nodes, device.shape().block_threads), 0, 0},
              .blocks = (nodes + block_nodes - 1) / block_nodes,
              .source = bench.source(),
              .destination = bench.destination()});

  row.stride_bytes = line_bytes;
  row.level = level_of(footprint, bench.caches());
  launch kernel = reading(bench, PROBE_CHASE, 1, nodes, static_cast<u32>(nodes), 1);
  kernel.source = bench.destination();
  // A whole lap brings every node as near as it can come.
  if (!row.level->ends_with("DRAM")) device.run(kernel);

  // Odd, because a whole number of laps ends where a chase that never moved does.
  kernel.args.steps =
      1 + (footprint <= mebibyte ? pace(bench).near_chase_steps : pace(bench).far_chase_steps);
  u32 node = 0;
  bench.time(row, [&] {
    // Each launch goes on from where the last one ended.
    kernel.args.seed = node * PROBE_LINE_WORDS;
    node = node_after(node, kernel.args.steps, nodes);
    return device.run_timed(kernel);
  });
  bench.check_sums(row.test, kernel);
  row.seconds /= kernel.args.steps;
}

void measure_launch_latency(workbench& bench, probe_result& row) {
  constexpr int launches_in_sample = 20;
  target& device = bench.device();
  const launch kernel = reading(bench, PROBE_COUNT, 1, 0, 0, device.info().compute_units);
  device.queue().zero({bench.sums()}, kernel.blocks * word_bytes);
  u32 launches = 0;
  bench.time(row, [&] {
    const stopwatch clock;
    for (int i = 0; i < launches_in_sample; ++i, ++launches) {
      device.run(kernel);
      device.queue().synchronize();
    }
    return [seconds = clock.seconds()] { return seconds; };
  });
  row.seconds /= launches_in_sample;
  std::vector<u32> counts(kernel.blocks);
  device.queue().download({bench.sums()}, counts.data(), kernel.blocks * word_bytes);
  device.queue().synchronize();
  for (std::int64_t block = 0; block < kernel.blocks; ++block) {
    bench.check_word(row.test, block, counts[block], launches);
  }
}

}  // namespace restride::detail::probing
