#pragma once

#include "text_cursor.hpp"

namespace restride::detail::io {

/// Works out what `options` leave open. Text that has two readings is refused, with an `io_error`
/// that names the line, the value and the option that settles it.
table_format find_table_format(const byte_source& file, const text_options& options);

}  // namespace restride::detail::io
