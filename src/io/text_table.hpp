#pragma once

#include <functional>
#include <string_view>

#include <restride/array_file.hpp>

#include "byte_source.hpp"

namespace restride::detail::io {

/// Reads numbers in columns, and gives `take` each row's elements. Returns the shape: (rows,
/// columns), or (rows,) for one column. Text that has two readings is refused, with an `io_error`
/// that names the line, the value and the option that settles it.
dims read_text_table(const byte_source& file, const text_options& options, dtype type,
                     const std::function<void(std::string_view)>& take);

}  // namespace restride::detail::io
