#pragma once

#include <cstddef>
#include <cstdint>

#include <restride/pack.hpp>

namespace restride::detail::cpu {

/// Between a run of groups and their samples, which are aligned and of `sample_type`. Packed bytes
/// are prefetched `ahead` of those that are read.
using group_kernel = void (*)(const std::byte* source, std::byte* result, std::int64_t groups,
                              std::int64_t ahead);

group_kernel best_group_kernel(sample_format format, bool packs);

}  // namespace restride::detail::cpu
