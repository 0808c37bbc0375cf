#pragma once

#include <string>
#include <string_view>

#include <restride/dtype.hpp>

namespace restride::detail::io {

struct npy_element {
  dtype type;
  bool big_endian = false;
};

/// Reads a header's `descr`, such as "<f4". Throws a `type_error` that starts with `subject` and
/// names what the file holds instead.
npy_element parse_npy_descr(std::string_view descr, std::string_view subject);

/// The little-endian `descr`. NumPy has no bfloat16, so that is two plain bytes.
std::string format_npy_descr(dtype type);

}  // namespace restride::detail::io
