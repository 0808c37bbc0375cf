#pragma once

/// @file
/// Measures what a device's memory can do, and judges whether that is normal. See docs/probe.md.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <restride/device.hpp>

namespace RESTRIDE_EXPORT restride {

enum class probe_verdict : std::uint8_t { healthy, degraded, inconclusive };

/// "healthy", "degraded" or "inconclusive".
std::string_view to_string(probe_verdict verdict);

/// One measurement. What does not apply to its test is empty.
struct probe_result {
  std::string test;
  std::optional<int> width;                     ///< Floats in each access.
  std::optional<std::int64_t> footprint_bytes;  ///< The memory spanned, over all buffers.
  std::optional<std::int64_t> stride_bytes;
  std::optional<std::int64_t> bytes;  ///< What `gb_per_s` counts in `seconds`.
  double seconds = 0;                 ///< The median for one pass, or for one load or launch.
  std::optional<double> gb_per_s;
  double spread = 0;         ///< The interquartile range of the samples, over their median.
  double setup_seconds = 0;  ///< Compiling, filling, warming up and verifying, by the host's clock.
  std::optional<std::string> level;     ///< What served it: "L1", "L2", "L3", "DRAM", "link", ...
  std::optional<std::string> counting;  ///< How `bytes` is counted: "read", "read+written", ...
  bool verified = false;

  friend bool operator==(const probe_result&, const probe_result&) = default;
};

/// A range of footprints that are all read at about one speed.
struct probe_plateau {
  std::string level;
  std::int64_t from_bytes = 0;
  std::int64_t to_bytes = 0;
  double gb_per_s = 0;

  friend bool operator==(const probe_plateau&, const probe_plateau&) = default;
};

/// What the driver and NVML say of the device. What they do not say is empty.
struct probe_hardware {
  std::string name;
  std::string platform;
  std::vector<std::int64_t> cache_bytes;   ///< L1 first: of one core, but the last in all.
  std::optional<double> memory_clock_mhz;  ///< The highest.
  std::optional<int> bus_width_bits;
  std::optional<double> peak_gb_per_s;  ///< Two transfers a clock over the whole bus.
  std::optional<int> link_generation;   ///< PCIe, under load.
  std::optional<int> link_width;
  std::optional<int> max_link_generation;
  std::optional<int> max_link_width;
  std::vector<std::string> throttling;  ///< Causes seen during the run.
  std::optional<int> other_processes;

  friend bool operator==(const probe_hardware&, const probe_hardware&) = default;
};

struct probe_report {
  int version = 1;     ///< Of the JSON form.
  std::string device;  ///< As `device::parse` reads it.
  probe_verdict verdict = probe_verdict::inconclusive;
  std::vector<std::string> reasons;
  probe_hardware hardware;
  std::vector<probe_plateau> plateaus;
  std::vector<probe_result> results;
  double setup_seconds = 0;
  double total_seconds = 0;

  /// Throws `argument_error` if the text is not a report of a version that this library reads.
  static probe_report from_json(std::string_view text);
  /// Reads a file that holds `to_json()`. Throws `io_error`.
  static probe_report load(const std::filesystem::path& path);

  /// One object, whose keys are the names of the fields above. An empty field is null.
  [[nodiscard]] std::string to_json() const;
  [[nodiscard]] std::string to_table() const;
  /// One page that needs no other file.
  [[nodiscard]] std::string to_html() const;
  /// Writes `to_html()`. On failure it throws `io_error`, and an existing file is as it was.
  void save_html(const std::filesystem::path& path) const;

  friend bool operator==(const probe_report&, const probe_report&) = default;
};

struct probe_options {
  std::vector<std::string> tests{};  ///< From `probe_tests()`. Empty means all.
  std::vector<int> widths{};         ///< From 1, 2, 3, 4, 8 and 16. Empty means all.
  /// Of each large buffer, rounded down to whole mebibytes. By default it follows the last cache.
  std::optional<std::int64_t> size_bytes{};
  std::optional<int> iterations{};  ///< Timed samples for each result.
  std::optional<probe_report> baseline{};
  /// Called on the caller's thread before each measurement. An exception ends the probe.
  std::function<void(int done, int total, std::string_view test)> progress{};
};

/// The names of the tests, in the order that they run.
std::vector<std::string> probe_tests();

/// Runs on streams of its own, for seconds. Throws `argument_error` for a bad option,
/// `memory_error` for a size that does not fit, and `device_error` if a kernel's output is wrong.
probe_report probe(device where, const probe_options& options = {});

/// The report with its verdict and reasons worked out afresh from its results and hardware, and
/// from a baseline if one is given. It touches no device.
probe_report judge(probe_report report, const std::optional<probe_report>& baseline = {});

}  // namespace RESTRIDE_EXPORT restride
