#pragma once

#include <functional>

#include "api/access.hpp"
#include "backend/gpu_device.hpp"
#include "plan/simplify.hpp"
#include "support/copy_case.hpp"

namespace restride::test {

using planner = std::function<detail::gpu::gpu_plan(const detail::copy_problem&,
                                                    std::int64_t source, std::int64_t destination)>;

/// A copy that runs the plan which `make_plan` gives.
inline copy_function with_plan(const planner& make_plan) {
  return [=](const stream& s, const any_const_view& source, const any_view& destination,
             const copy_options& options) {
    using namespace detail;
    if (source.size() == 0) return;
    stream_backend& queue = access::backend(s);
    // Arrays start on whole lines, so offsets alone give the alignment.
    const address from{memory_of(source).base, memory_of(source).offset};
    const address to{memory_of(destination).base, memory_of(destination).offset};
    const copy_problem problem = simplify(source.layout(), destination.layout(), options);
    dynamic_cast<gpu_device&>(queue.owner())
        .load(make_plan(problem, from.offset, to.offset))
        ->run(queue, from, to, coefficient_at(options, 0));
  };
}

}  // namespace restride::test
