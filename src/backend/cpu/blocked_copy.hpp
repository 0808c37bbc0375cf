#pragma once

#include <memory>

#include "backend/backend.hpp"

namespace restride::detail::cpu {

/// A copy that runs on all threads, in blocks that fit the cache.
std::unique_ptr<prepared_copy> prepare_blocked_copy(const copy_problem& problem);

}  // namespace restride::detail::cpu
