#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <restride/copy.hpp>

#include "api/route.hpp"

namespace restride::detail {

/// What `copy` and `copy_plan` plan for. It has passed `check_copy`.
struct copy_request {
  std::string_view operation;  ///< The name that errors start with.
  device where;
  const any_const_view& source;
  const any_view& destination;
  const copy_options& options;
  plan_effort effort = plan_effort::estimate;
  bool through_temporary = false;
};

/// A route, and the views that it was planned for. Any thread may use it.
class planned_copy {
 public:
  /// Throws `overlap_error` if the destination overlaps itself.
  explicit planned_copy(const copy_request& request);

  /// Throws unless the stream's device and the views' types, shapes, strides and devices are the
  /// planned ones.
  void require_match(const copy_call& call) const;
  /// For views that match the plan.
  [[nodiscard]] bool overlaps(const any_const_view& source, const any_view& destination) const;
  void run(const copy_call& call) const {
    if (route_) route_->run(call);
  }

  [[nodiscard]] device where() const noexcept { return where_; }
  /// The single scale and bias of the request that was planned.
  [[nodiscard]] const coefficient& uniform() const noexcept { return uniform_; }
  [[nodiscard]] std::string describe() const;

 private:
  device where_;
  device source_device_;
  device destination_device_;
  layout source_;
  layout destination_;
  coefficient uniform_;
  copy_problem problem_;
  std::unique_ptr<route> route_;  ///< Null if there are no elements.
  /// The last distance between the views at which they were disjoint; 0, at which they cannot be,
  /// until there is one.
  mutable std::atomic<std::int64_t> disjoint_distance_{0};
};

}  // namespace restride::detail
