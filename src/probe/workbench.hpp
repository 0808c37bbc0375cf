#pragma once

#include <chrono>
#include <string_view>

#include <restride/probe.hpp>

#include "backend/device_buffer.hpp"
#include "probe/reference.hpp"
#include "probe/target.hpp"

namespace restride::detail::probing {

inline constexpr std::int64_t word_bytes = 4;
inline constexpr std::int64_t kibibyte = std::int64_t{1} << 10;
inline constexpr std::int64_t mebibyte = std::int64_t{1} << 20;

class stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>{std::chrono::steady_clock::now() - start_}.count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// A source of random floats and a destination, each of `size` bytes, with the means to time work
/// on them and to check it. A failed check throws `device_error`.
class workbench {
 public:
  workbench(target& device, std::vector<std::int64_t> caches, std::int64_t size,
            std::optional<int> iterations);
  workbench(const workbench&) = delete;
  workbench& operator=(const workbench&) = delete;
  ~workbench();

  [[nodiscard]] target& device() const noexcept { return device_; }
  [[nodiscard]] void* source() const noexcept { return source_.begin().base; }
  [[nodiscard]] void* destination() const noexcept { return destination_.begin().base; }
  /// For the sums of a launch, of at most `most_blocks`.
  [[nodiscard]] void* sums() const noexcept { return sums_.begin().base; }
  [[nodiscard]] std::int64_t most_blocks() const noexcept { return sums_bytes(size_) / word_bytes; }
  [[nodiscard]] std::int64_t size() const noexcept { return size_; }
  [[nodiscard]] const std::vector<std::int64_t>& caches() const noexcept { return caches_; }
  [[nodiscard]] double timed_seconds() const noexcept { return timed_seconds_; }
  u32 next_seed() { return source_word(++seeds_) * PROBE_RAMP; }

  /// Warms up, then queues all samples before it waits for any, so the device never waits for the
  /// host. Sets the row's `seconds` and `spread`.
  void time(probe_result& row, const std::function<pending_time()>& start);

  void check_sums(std::string_view test, const launch& kernel);
  /// Compares the start of a device's buffer with what `args` should have written.
  void check_buffer(std::string_view test, void* buffer, std::int64_t bytes,
                    const probe_args& args);
  void check_host(std::string_view test, const u32* words, std::int64_t first, std::int64_t count,
                  const probe_args& args) const;
  void check_word(std::string_view test, std::int64_t index, u32 found, u32 expected) const;

  /// The most memory that a probe of this size takes, where the host's is the device's.
  static std::int64_t memory_needed(std::int64_t size, bool shares_host_memory);
  static std::int64_t transfer_bytes(std::int64_t size);

 private:
  static std::int64_t sums_bytes(std::int64_t size);

  target& device_;
  std::vector<std::int64_t> caches_;
  std::int64_t size_;
  std::optional<int> iterations_;
  device_buffer source_;
  device_buffer destination_;
  device_buffer sums_;
  std::shared_ptr<void> staging_;
  reference expected_;
  u64 seeds_ = 0;
  double timed_seconds_ = 0;
};

}  // namespace restride::detail::probing
