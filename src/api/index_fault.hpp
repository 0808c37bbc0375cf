#pragma once

#include <string_view>

#include <restride/stream.hpp>

namespace restride::detail {

/// Throws `range_error` if the stream's finished work has skipped an index since this was last
/// asked. Whatever waits for a stream and then hands results to the caller asks, so that they are
/// not taken for right.
void report_index_fault(std::string_view operation, const stream& s);

}  // namespace restride::detail
