#pragma once

#include <array>
#include <functional>

#include "backend/access.hpp"
#include "backend/gpu_device.hpp"
#include "plan/copy/gpu/gpu_plan.hpp"
#include "runtime/submit.hpp"
#include "support/copy_case.hpp"

namespace restride::test {

using planner = std::function<std::unique_ptr<detail::gpu::gpu_plan>(
    const detail::copy_problem&, std::int64_t source, std::int64_t destination)>;

template <class... Arguments>
auto make_gpu_plan(const detail::copy_problem& problem, const Arguments&... arguments) {
  return std::make_unique<detail::gpu::gpu_plan>(problem, arguments...);
}

/// A copy that runs the plan which `make_plan` gives.
inline copy_function with_plan(const planner& make_plan) {
  return [=](const stream& s, const any_const_view& source, const any_view& destination,
             const copy_options& options) {
    using namespace detail;
    if (source.size() == 0) return;
    const placed_copy copy = place_copy(source, destination, options);
    const std::array operands{operand(source), operand(destination)};
    const std::array values{&options};
    const request call{"copy", operands, values};
    const fixed_work work{
        call, [&] {
          return dynamic_cast<gpu_device&>(access::backend(s).owner())
              .load(make_plan(copy.problem, copy.source_alignment, copy.destination_alignment));
        }};
    work.submit(s, call);
  };
}

}  // namespace restride::test
