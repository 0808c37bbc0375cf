#pragma once

#include <string>
#include <string_view>

#include <restride/dims.hpp>

namespace restride::detail::io {

/// The Python dictionary at the start of a .npy file.
struct npy_header {
  std::string descr;  ///< For a structured array, the list of its fields as written.
  bool fortran_order = false;
  dims shape;
};

/// Reads the dictionary as any writer spells it. Throws an `io_error` that starts with `subject`.
npy_header parse_npy_header(std::string_view text, std::string_view subject);

/// The dictionary as NumPy spells it, with no padding.
std::string format_npy_header(const npy_header& header);

}  // namespace restride::detail::io
