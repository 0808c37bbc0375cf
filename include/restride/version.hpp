#pragma once

#include <string_view>

namespace restride {

/// The library's version, as "major.minor.patch".
std::string_view version() noexcept;

}  // namespace restride
