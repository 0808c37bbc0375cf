#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <restride/device.hpp>

namespace restride::cli::bench {

/// For the heading of a report.
struct operation_names {
  const char* baseline;
  const char* operation;
};

struct case_result {
  std::string name;
  std::int64_t traffic_bytes = 0;  ///< Elements read plus elements written.
  double seconds = 0;
  double baseline_seconds = 0;
  double first_call_seconds = 0;     ///< On the host, until the call returns.
  double repeat_call_seconds = 0;    ///< Likewise.
  std::optional<std::string> fault;  ///< What verification found wrong.
  std::string plan;                  ///< Empty unless it was asked for.

  [[nodiscard]] double gb_per_s() const {
    return static_cast<double>(traffic_bytes) / seconds / 1e9;
  }
  [[nodiscard]] double ratio() const { return baseline_seconds / seconds; }
  [[nodiscard]] bool verified() const { return !fault; }
};

/// The summaries need at least one case.
struct run_result {
  device where;
  std::vector<case_result> cases;

  [[nodiscard]] double geomean() const {
    double sum = 0;
    for (const auto& result : cases) sum += std::log(result.ratio());
    return std::exp(sum / static_cast<double>(cases.size()));
  }
  [[nodiscard]] const case_result& worst() const {
    return *std::min_element(cases.begin(), cases.end(),
                             [](const auto& a, const auto& b) { return a.ratio() < b.ratio(); });
  }
};

}  // namespace restride::cli::bench
