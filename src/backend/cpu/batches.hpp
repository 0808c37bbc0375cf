#pragma once

#include <memory>
#include <span>

#include "backend/prepared_work.hpp"
#include "plan/batch/problems.hpp"

namespace restride::detail::cpu {

/// The copies are disjoint.
std::unique_ptr<prepared_work> prepare_batch(device_backend& cpu,
                                             std::span<const placed_copy> copies);

/// Its indices are on the host.
std::unique_ptr<prepared_work> prepare_indexed(device_backend& cpu, indexed_copy copy);

}  // namespace restride::detail::cpu
