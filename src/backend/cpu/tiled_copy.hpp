#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "backend/backend.hpp"
#include "plan/cpu/cpu_plan.hpp"

namespace restride::detail::cpu {

/// A copy by the plan that cpu_plan.hpp describes, on as many threads as its size pays for.
std::unique_ptr<prepared_copy> prepare_tiled_copy(const copy_problem& problem,
                                                  const cpu_traits& traits);

/// The same for plain bytes.
void copy_bytes(const std::byte* source, std::byte* destination, std::int64_t bytes,
                const cpu_traits& traits);

}  // namespace restride::detail::cpu
