#pragma once

// One cell of a table. `decimal` is '.' or ',', and the other of the two may group thousands.

#include <cstdint>
#include <string>
#include <string_view>

#include <restride/dtype.hpp>

namespace restride::detail::io {

/// Whether the cell is empty, or says that there is no value, as "NA" does.
bool is_missing(std::string_view cell);

bool is_number(std::string_view cell, char decimal);

/// A missing value, or a NaN.
bool is_no_number(std::string_view cell, char decimal);

/// Whether the cell is digits alone, but for a sign and marks between thousands.
bool is_written_as_integer(std::string_view cell, char decimal);

/// Of a whole number that is written without an exponent. Any other cell is `small`.
enum class integer_size : std::uint8_t {
  small,
  large,    ///< From 2^53 on, where float64 has only some integers.
  rounded,  ///< By float64.
};
integer_size integer_size_of(std::string_view cell, char decimal);

/// Appends the cell's value as a real type, if that type has such a value.
/// For the floats, a missing value is NaN.
[[nodiscard]] bool append_number(std::string_view cell, char decimal, dtype type,
                                 std::string& bytes);

}  // namespace restride::detail::io
