#pragma once

#include <string_view>

namespace restride::detail::probing {

struct throttle_cause {
  unsigned long long nvml_bit;
  std::string_view name;
  bool is_fault;  ///< A healthy card under load meets its power cap, and clocks are set on purpose.
};

inline constexpr throttle_cause throttle_causes[] = {
    {0x02, "clock setting", false},    {0x04, "power cap", false},
    {0x08, "hardware slowdown", true}, {0x20, "thermal slowdown", true},
    {0x40, "overheating", true},       {0x80, "power brake", true},
};

}  // namespace restride::detail::probing
