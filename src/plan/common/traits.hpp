#pragma once

#include <cstdint>

namespace restride::detail::gpu {

inline constexpr int line_bytes = 128;  ///< Of the caches, and across the banks of shared memory.

/// All that the planner knows of a device. The defaults are an H100's under CUDA.
struct device_traits {
  int architecture = 90;  ///< CUDA's compute capability, which chooses a profile.
  int sm_count = 132;
  double bytes_per_clock = 12.8;  ///< Each multiprocessor's share of the memory's speed.
  std::int64_t cache_bytes = std::int64_t{50} << 20;
  /// What one multiprocessor holds at a time.
  int resident_blocks = 32;
  int resident_threads = 2048;
  int resident_registers = 65536;
  std::int64_t resident_shared_bytes = std::int64_t{228} * 1024;
  int max_block_threads = 1024;
  std::int64_t shared_bytes = std::int64_t{48} * 1024;        ///< What one block may use.
  std::int64_t most_shared_bytes = std::int64_t{227} * 1024;  ///< The same, where it must.
  /// Tiles, or elements where there are no tiles. Division by multiplying needs < 2^31.
  std::int64_t max_launch_items = (std::int64_t{1} << 31) - 1024;
  int job_lookups = 0;  ///< Loads, one after another, by which a block of a batch finds its job.
  bool loads_to_shared = true;  ///< Whether a load can go to shared memory without a register.
  bool has_addresses = true;    ///< Whether one pointer reaches every array.
  bool has_float64 = true;
  bool has_float32_subnormals = true;
  bool is_cpu = false;  ///< The threads of a block take turns on one core.
};

}  // namespace restride::detail::gpu
