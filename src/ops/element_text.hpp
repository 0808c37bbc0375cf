#pragma once

#include <string>
#include <vector>

#include <restride/any_view.hpp>

namespace restride::detail {

/// The elements of a dense host view of rank 1, as NumPy writes those of an array: in one notation,
/// and padded so that they line up.
std::vector<std::string> aligned_texts(const any_const_view& elements, int precision);

/// The only element of such a view, as NumPy writes a scalar.
std::string scalar_text(const any_const_view& element);

}  // namespace restride::detail
