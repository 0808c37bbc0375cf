#include "plan/copy/gpu/profile.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "plan/copy/gpu/profiles/sm_90.hpp"

namespace restride::detail::gpu {

const profile& profile_for(const device_traits& traits) {
  static constexpr std::array known{sm_90::fitted};
  return *std::ranges::min_element(known, {}, [&](const profile& next) {
    return std::abs(next.architecture - traits.architecture);
  });
}

}  // namespace restride::detail::gpu
