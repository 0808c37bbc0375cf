#pragma once

#include <string_view>

#include <restride/export.hpp>

namespace RESTRIDE_EXPORT restride {

/// The library's version, as "major.minor.patch".
std::string_view version() noexcept;

}  // namespace RESTRIDE_EXPORT restride
