#pragma once

// Compares ways to make a copy of any size. An estimate is a time, relative to that of a plain
// kernel with as much traffic, start-up included. profile.hpp names the terms.

#include <array>
#include <cstdint>

#include "plan/common/traits.hpp"
#include "plan/profile/gpu.hpp"
#include "plan/profile/profile.hpp"

namespace restride::detail::gpu {

/// What a launch asks of a device. The counts are for all its blocks together.
struct kernel_work {
  std::int64_t blocks = 0;
  int threads = 0;
  std::int64_t shared_bytes = 0;
  int registers = 32;        ///< Of each thread.
  double instructions = 0;   ///< Of whole warps.
  double stores = 0;         ///< Likewise.
  double waits = 1;          ///< Loads of one thread that wait for each other.
  double passes = 0;         ///< Through the first-level cache and shared memory.
  double lines_read = 0;     ///< Requests to the second-level cache.
  double bytes_fetched = 0;  ///< From DRAM.
  bool fetches_ahead = false;
  double sectors_split = 0;      ///< Written in part.
  double sectors_left_open = 0;  ///< Of those, the ones that are evicted before the rest comes.
  double pages_written = 0;      ///< Of DRAM, each as often as it is opened.
  double source_runs = 0;        ///< Stretches of consecutive bytes that one block reads.
  double destination_runs = 0;
  std::int64_t source_run_spacing = 0;
  std::int64_t destination_run_spacing = 0;
};

class launch_cost {
 public:
  using term_values = std::array<double, launch_term_count>;

  launch_cost(const device_traits& traits, std::int64_t bytes_read, std::int64_t bytes_written);

  [[nodiscard]] term_values terms(const kernel_work& work) const;
  /// For the tile kernel, given the estimate of tile_cost.hpp.
  [[nodiscard]] term_values terms(double tile_estimate) const;

  [[nodiscard]] std::int64_t traffic_bytes() const { return static_cast<std::int64_t>(bytes_); }
  /// Of the plain kernel.
  [[nodiscard]] double clocks() const { return tuning::start_clocks + memory_clocks_; }

 private:
  void add_multiprocessors(const kernel_work& work, term_values& term) const;
  void add_memory(const kernel_work& work, term_values& term) const;

  device_traits traits_;
  double bytes_read_;
  double bytes_;
  double memory_clocks_;
};

}  // namespace restride::detail::gpu
