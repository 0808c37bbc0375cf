#pragma once

// One cell of a table. `decimal` is '.' or ',', and the other of the two may group thousands.

#include <string>
#include <string_view>

#include <restride/dtype.hpp>

namespace restride::detail::io {

/// Whether the cell is empty, or says that there is no value, as "NA" does.
bool is_missing(std::string_view cell);

bool is_number(std::string_view cell, char decimal);

/// Whether the cell is written as an integer, which float64 would round.
bool is_integer_beyond_float64(std::string_view cell, char decimal);

/// Appends the cell's value as a real type, if that type has such a value.
/// For the floats, a missing value is NaN.
[[nodiscard]] bool append_number(std::string_view cell, char decimal, dtype type,
                                 std::string& bytes);

}  // namespace restride::detail::io
