#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <restride/stats.hpp>

#include "backend/stats_backend.hpp"

namespace restride::detail {

/// A checked request, and the back end's plan for it.
class planned_stats {
 public:
  planned_stats(std::string_view operation, device where, const layout& source,
                const stats_options& options);

  [[nodiscard]] device where() const noexcept { return where_; }
  [[nodiscard]] const layout& source() const noexcept { return source_; }
  /// Float64 elements in the shape of the kept axes.
  [[nodiscard]] const layout& results() const noexcept { return results_; }
  [[nodiscard]] std::string describe() const;

  /// The view and the stream are as planned.
  void run(const stream& s, const any_const_view& source, const stats_destination& to) const;

 private:
  device where_;
  layout source_;
  layout results_;
  std::unique_ptr<prepared_stats> prepared_;  // Null if there are no results.
};

/// Checks the request, and gives the extents of the kept axes.
dims kept_shape(std::string_view operation, const layout& source, const stats_options& options);

const stats_backend& stats_backend_of(device where);

}  // namespace restride::detail
