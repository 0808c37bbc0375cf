#pragma once

#include <string>
#include <string_view>

#include <restride/copy.hpp>

namespace restride::detail {

/// Checks shapes, types, options and devices, and throws in the name of `operation`. It is cheap
/// enough for every call; overlap is left to `planned_copy`.
void check_copy(std::string_view operation, device where, const any_const_view& source,
                const any_view& destination, const copy_options& options);

/// For messages: "float32 (2, 3) with strides (12, 4) on cpu".
std::string describe(const layout& elements, device where);

}  // namespace restride::detail
