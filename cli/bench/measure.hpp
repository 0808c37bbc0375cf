#pragma once

#include <cstdint>
#include <span>
#include <string>

#include <restride/array.hpp>

#include "cli/bench/cold_arrays.hpp"
#include "cli/bench/results.hpp"

namespace restride::cli::bench {

/// Measures copies on one device. Its buffers serve every case, since allocating and pinning them
/// takes far longer than measuring does.
class copy_bench {
 public:
  static constexpr operation_names names{"memcpy", "copy"};

  /// Makes room for any one of `jobs`, and warms the device with a shape of its own.
  copy_bench(device where, std::span<const copy_case> jobs);

  /// Times and verifies one of the constructor's jobs.
  [[nodiscard]] case_result measure(const copy_case& job);
  /// The description of the job's plan.
  [[nodiscard]] std::string explain(const copy_case& job);

 private:
  /// Bytes on the device for every set of arrays, and on the host for one.
  class mirrored_bytes {
   public:
    mirrored_bytes(const stream& s, std::span<const copy_case> jobs,
                   std::int64_t array_sets::* spacing);

    [[nodiscard]] std::byte* host() { return static_cast<std::byte*>(host_.data()); }
    /// Elements on the device, whose offset counts from byte `start`.
    [[nodiscard]] any_view on_device(const layout& elements, std::int64_t start = 0);
    /// These move the host's first `size` bytes to or from `start`, and wait.
    void upload(std::int64_t size, std::int64_t start);
    void download(std::int64_t size, std::int64_t start);

   private:
    any_array device_;
    any_array host_;
  };

  void warm_up();
  [[nodiscard]] std::vector<launcher> baselines_for(const copy_case& job);
  [[nodiscard]] any_const_view source_of(const copy_case& job, std::int64_t set);
  [[nodiscard]] any_view destination_of(const copy_case& job, std::int64_t set);

  stream stream_;
  mirrored_bytes input_;
  mirrored_bytes output_;
};

}  // namespace restride::cli::bench
