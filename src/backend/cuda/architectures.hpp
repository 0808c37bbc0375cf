#pragma once

#include <cstdint>
#include <string_view>

namespace restride::detail::cuda {

/// From the worst to the best.
enum class code_form : std::uint8_t {
  none,
  ptx,  ///< The driver compiles it on first use.
  machine,
};

/// What a build for `architectures`, such as "75-real,90", has for a card of `capability`, such as
/// 86. The entries are those of CMake's `CUDA_ARCHITECTURES`.
[[nodiscard]] code_form code_for(std::string_view architectures, int capability);

}  // namespace restride::detail::cuda
