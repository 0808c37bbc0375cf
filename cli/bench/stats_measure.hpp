#pragma once

#include <span>
#include <string>

#include <restride/array.hpp>

#include "cli/bench/results.hpp"
#include "cli/bench/stats_case.hpp"

namespace restride::cli::bench {

/// Measures statistics on one device. Its buffers serve every case.
class stats_bench {
 public:
  static constexpr operation_names names{"a plain read's", "reduction"};

  /// Makes room for any one of `jobs`.
  stats_bench(device where, std::span<const stats_case> jobs);

  /// Times and verifies one of the constructor's jobs.
  [[nodiscard]] case_result measure(const stats_case& job);
  /// The description of the job's plan.
  [[nodiscard]] std::string explain(const stats_case& job);

 private:
  stream stream_;
  any_array input_;
  any_array host_input_;
};

}  // namespace restride::cli::bench
