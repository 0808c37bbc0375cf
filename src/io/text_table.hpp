#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include <restride/array_file.hpp>

#include "byte_source.hpp"

namespace restride::detail::io {

struct table_summary {
  dtype type;
  dims shape;  ///< (rows, columns), or (rows,) for one column.
  std::vector<reading_note> notes;
  bool leaves_out_content;
};

/// Reads numbers in columns, and gives `take` each row's elements.
table_summary read_text_table(const byte_source& file, const text_options& options,
                              std::optional<dtype> type,
                              const std::function<void(std::string_view)>& take);

}  // namespace restride::detail::io
