#include "plan/profile/profile.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "plan/profile/sm_90.hpp"

namespace restride::detail::gpu {

const profile& profile_for(const device_traits& traits) {
  static constexpr std::array known{sm_90::fitted};
  return *std::ranges::min_element(known, {}, [&](const profile& next) {
    return std::abs(next.architecture - traits.architecture);
  });
}

}  // namespace restride::detail::gpu
