#include "api/batch/views.hpp"

#include <fmt/core.h>
#include <restride/error.hpp>

#include "api/access.hpp"
#include "api/copy_checks.hpp"
#include "api/placement.hpp"
#include "plan/overlap.hpp"

namespace restride::detail {

void require_on(std::string_view operation, std::string_view role, const any_const_view& elements,
                device where) {
  if (elements.device() == where) return;
  throw device_error{fmt::format("{}: the {} is on {}, but the work is to be done on {}", operation,
                                 role, elements.device().to_string(), where.to_string())};
}

void require_distinct_elements(std::string_view operation, const any_const_view& destination) {
  if (destination.size() == 0 || !may_overlap_itself(destination.layout())) return;
  throw overlap_error{fmt::format("{}: the destination, {}, overlaps itself", operation,
                                  describe(destination.layout(), destination.device()))};
}

bool share_bytes(const any_const_view& a, const any_const_view& b) {
  if (a.size() == 0 || b.size() == 0) return false;
  const auto distance = distance_between(a, make_view<any_view>(memory_of(b), b.layout()));
  return distance && may_overlap(a.layout(), b.layout(), *distance);
}

void require_disjoint(std::string_view operation, std::string_view role,
                      const any_const_view& elements, const any_const_view& destination) {
  if (!share_bytes(elements, destination)) return;
  throw overlap_error{fmt::format("{}: the {}, {}, overlaps the destination, {}", operation, role,
                                  describe(elements.layout(), elements.device()),
                                  describe(destination.layout(), destination.device()))};
}

locator::locator(const any_const_view& any)
    : base_{any.device().kind() == device_kind::opencl
                ? nullptr
                // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie before the allocation.
                : reinterpret_cast<void*>(position_of(any) / copy_alignment::period *
                                          copy_alignment::period)} {}

location locator::operator()(const any_const_view& elements) const {
  if (elements.device().kind() == device_kind::opencl) {
    return {memory_of(elements).base, memory_of(elements).offset};
  }
  return {base_, static_cast<std::int64_t>(position_of(elements) -
                                           reinterpret_cast<std::uintptr_t>(base_))};
}

gpu_device& gpu_of(device where) {
  return static_cast<gpu_device&>(backend_of(where));
}

}  // namespace restride::detail
