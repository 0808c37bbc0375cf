#pragma once

#include <cstdint>

#include <restride/export.hpp>

namespace restride::detail {

/// Gives the thread IEEE 754's default arithmetic for a scope: to nearest, with subnormals, and
/// with no traps. Programs turn on flush-to-zero for speed, and the bits of a result must not
/// follow.
class RESTRIDE_EXPORT default_float_mode {
 public:
  default_float_mode() noexcept;
  default_float_mode(const default_float_mode&) = delete;
  default_float_mode& operator=(const default_float_mode&) = delete;
  ~default_float_mode();

 private:
  std::uint64_t callers_;
};

}  // namespace restride::detail
