#pragma once

#include <cstdint>
#include <optional>

#include <restride/array.hpp>

#include "file.hpp"

namespace restride::io {

/// How an array's elements lie in a file.
struct stored_array {
  dtype type;
  dims shape;
  std::int64_t offset = 0;
  bool column_major = false;
  bool big_endian = false;
};

/// The bytes of a dense array, or nothing if its strides would not fit 64 bits.
std::optional<std::int64_t> dense_bytes(dtype type, const dims& shape);

/// The elements, dense and row-major on the stream's device. The file is known to hold them.
any_array read_elements(const stream& s, const input_file& file, const stored_array& stored);

/// Appends the elements in row-major order, once the stream's work is done.
void write_elements(const stream& s, const any_const_view& source, output_file& file);

}  // namespace restride::io
