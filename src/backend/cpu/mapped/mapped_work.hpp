#pragma once

#include <memory>

#include "backend/cpu/operations.hpp"
#include "plan/copy/cpu/cpu_plan.hpp"

namespace restride::detail::cpu {

/// `prepare_on_cpu`, for any processor.
std::unique_ptr<prepared_work> prepare_mapped(const mapped_copy& copy, cpu_traits traits);

}  // namespace restride::detail::cpu
