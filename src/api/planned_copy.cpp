#include "api/planned_copy.hpp"

#include <fmt/core.h>
#include <restride/error.hpp>

#include "api/access.hpp"
#include "api/copy_checks.hpp"
#include "api/placement.hpp"
#include "api/trace.hpp"
#include "plan/overlap.hpp"
#include "plan/simplify.hpp"

namespace restride::detail {
namespace {

std::unique_ptr<route> choose_route(const copy_request& request, const copy_problem& problem) {
  const device from = request.source.device();
  const device to = request.destination.device();
  const copy_alignment alignment = alignment_of(request.source, request.destination);
  if (from != to) {
    const bool has_host_end = from.is_cpu() || to.is_cpu();
    if (has_host_end && backend_of(from.is_cpu() ? to : from).bus() != nullptr) {
      return make_host_route(request.source, request.destination, problem, alignment);
    }
    return make_transfer_route(from, to, problem, alignment);
  }
  if (request.through_temporary) return make_temporary_route(from, problem, alignment);
  return make_direct_route(from, problem, alignment, request.effort);
}

void require_same(std::string_view operation, std::string_view role, const layout& given,
                  device given_device, const layout& planned, device planned_device) {
  const auto message = [&] {
    return fmt::format("{}: the {} is {}, but the plan is for {}", operation, role,
                       describe(given, given_device), describe(planned, planned_device));
  };
  if (given_device != planned_device) throw device_error{message()};
  if (given.dtype() != planned.dtype()) throw type_error{message()};
  if (given.shape() != planned.shape() || !same_steps(given, planned)) throw shape_error{message()};
}

}  // namespace

planned_copy::planned_copy(const copy_request& request)
    : where_{request.where},
      source_device_{request.source.device()},
      destination_device_{request.destination.device()},
      source_{request.source.layout()},
      destination_{request.destination.layout()},
      uniform_{coefficient_at(request.options, 0)} {
  if (destination_.size() == 0) return;
  if (may_overlap_itself(destination_)) {
    throw overlap_error{fmt::format("{}: the destination, {}, overlaps itself", request.operation,
                                    detail::describe(destination_, destination_device_))};
  }
  const trace_range traced{"plan"};
  problem_ = simplify(source_, destination_, request.options);
  route_ = choose_route(request, problem_);
}

void planned_copy::require_match(const copy_call& call) const {
  if (call.queue.device() != where_) {
    throw device_error{fmt::format("{}: the stream is on {}, but the plan is for {}",
                                   call.operation, call.queue.device().to_string(),
                                   where_.to_string())};
  }
  require_same(call.operation, "source", call.source.layout(), call.source.device(), source_,
               source_device_);
  require_same(call.operation, "destination", call.destination.layout(), call.destination.device(),
               destination_, destination_device_);
}

bool planned_copy::overlaps(const any_const_view& source, const any_view& destination) const {
  const auto distance = distance_between(source, destination);
  if (!distance || !route_) return false;
  if (*distance == 0) return true;
  if (*distance == disjoint_distance_.load(std::memory_order_relaxed)) return false;
  if (may_overlap(source_, destination_, *distance)) return true;
  disjoint_distance_.store(*distance, std::memory_order_relaxed);
  return false;
}

std::string planned_copy::describe() const {
  const std::string views =
      fmt::format("from {}\nto {}\n", detail::describe(source_, source_device_),
                  detail::describe(destination_, destination_device_));
  if (!route_) return views + "nothing to do: there are no elements";
  return fmt::format("{}{}\n{}", views, detail::describe(problem_), route_->describe());
}

}  // namespace restride::detail
