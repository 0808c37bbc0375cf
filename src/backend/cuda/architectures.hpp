#pragma once

#include <string_view>

namespace restride::detail::cuda {

/// Whether code built for `architectures`, such as "75-real,90", runs on a card of `capability`,
/// such as 86. The entries are those of CMake's `CUDA_ARCHITECTURES`.
[[nodiscard]] bool has_code_for(std::string_view architectures, int capability);

}  // namespace restride::detail::cuda
