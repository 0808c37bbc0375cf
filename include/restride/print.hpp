#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>

#include <restride/any_view.hpp>
#include <restride/stream.hpp>

namespace RESTRIDE_EXPORT restride {

/// These mean what NumPy's print options mean, and have their defaults.
struct print_options {
  std::int64_t threshold = 1000;  ///< With more elements than this, only the edges are shown.
  int edge_items = 3;             ///< Indices shown at each end of an axis; at least 1.
  int precision = 8;              ///< The most digits after the point.
  int line_width = 75;
};

/// The elements as NumPy prints them. It waits as `stream::synchronize` does, and fetches only
/// what is shown. The view is on the stream's device or the CPU. Throws `device_error` otherwise,
/// and `argument_error` for a bad option.
[[nodiscard]] std::string to_string(const stream& s, const any_const_view& elements,
                                    const print_options& options = {});

/// Writes `to_string`, and a newline. It throws as that does.
void print(const stream& s, std::ostream& out, const any_const_view& elements,
           const print_options& options = {});

}  // namespace RESTRIDE_EXPORT restride
