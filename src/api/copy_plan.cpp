#include <ostream>

#include <fmt/core.h>
#include <restride/copy.hpp>
#include <restride/error.hpp>

#include "api/copy_checks.hpp"
#include "api/placement.hpp"
#include "api/planned_copy.hpp"
#include "api/trace.hpp"

namespace restride {
namespace {

constexpr std::string_view operation = "copy_plan";

void refuse_overlap(const detail::planned_copy& plan, const any_const_view& source,
                    const any_view& destination) {
  if (!plan.overlaps(source, destination)) return;
  throw overlap_error{fmt::format(
      "{}: the source, {}, overlaps the destination, {}, which starts {} bytes after it; use copy, "
      "which goes through a temporary",
      operation, detail::describe(source.layout(), source.device()),
      detail::describe(destination.layout(), destination.device()),
      detail::distance_between(source, destination).value_or(0))};
}

}  // namespace

copy_plan::copy_plan(restride::device where, const any_const_view& source,
                     const any_view& destination, const copy_options& options, plan_effort effort) {
  const detail::default_float_mode mode;
  detail::check_copy(operation, where, source, destination, options);
  plan_ = std::make_shared<const detail::planned_copy>(
      detail::copy_request{operation, where, source, destination, options, effort});
  refuse_overlap(*plan_, source, destination);
}

void copy_plan::operator()(const stream& s, const any_const_view& source,
                           const any_view& destination) const {
  const detail::operation_scope scope{operation};
  const detail::copy_call call{operation, s, source, destination, plan_->uniform()};
  plan_->require_match(call);
  refuse_overlap(*plan_, source, destination);
  plan_->run(call);
}

device copy_plan::device() const noexcept {
  return plan_->where();
}

std::string copy_plan::describe() const {
  return plan_->describe();
}

std::ostream& operator<<(std::ostream& out, const copy_plan& plan) {
  return out << plan.describe();
}

}  // namespace restride
