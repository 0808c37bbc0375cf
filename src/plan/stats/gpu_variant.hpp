#pragma once

#include <cstdint>

namespace restride::detail::gpu {

enum class tally_kind : std::uint8_t { integers, floats, bfloats, wide_integers, wide_floats };

/// Names one compiled kernel.
struct stats_variant {
  tally_kind tally = tally_kind::integers;
  int size = 1;
  bool columns = false;
};

}  // namespace restride::detail::gpu
