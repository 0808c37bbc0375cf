#pragma once

#include "backend/gpu_device.hpp"
#include "plan/common/copy_problem.hpp"

namespace restride::detail {

/// Like `prepare`, but keeps the fastest of the cost model's favourites, as timed on scratch memory
/// and a stream of its own.
std::unique_ptr<prepared_work> prepare_by_timing(gpu_device& device, const placed_copy& copy,
                                                 const copy_options& options);

}  // namespace restride::detail
