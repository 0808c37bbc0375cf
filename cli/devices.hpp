#pragma once

#include <iosfwd>
#include <optional>

#include <restride/device.hpp>

namespace restride::cli {

/// Looks for the best device only if none was chosen, since looking starts the GPU drivers.
inline device chosen_or_best(std::optional<device> chosen) {
  return chosen ? *chosen : device::best();
}

struct devices_request {
  std::optional<device> only;
  bool json = false;
};

/// `restride devices`.
void list_devices(const devices_request& request, std::ostream& out);

}  // namespace restride::cli
