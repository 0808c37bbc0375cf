#pragma once

#include "backend/gpu_device.hpp"

namespace restride::detail {

/// Like `prepare`, but keeps the fastest of the cost model's favourites, as timed on scratch memory
/// and a stream of its own.
std::unique_ptr<prepared_copy> prepare_by_timing(gpu_device& device, const copy_problem& problem,
                                                 copy_alignment alignment);

}  // namespace restride::detail
