#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include <restride/array_file.hpp>

#include "file.hpp"

namespace restride::detail::io {

/// An array whose bytes are known to be present.
struct stored_array {
  std::shared_ptr<const byte_source> bytes;
  layout elements;          ///< Dense, in row-major or column-major order.
  std::int64_t offset = 0;  ///< Of the first element.
  bool big_endian = false;
  file_format format = file_format::npy;
  std::vector<reading_note> notes{};
  bool leaves_out_content = false;
  bool is_packed = false;  ///< Its bytes can only be read in order.
  /// If it has a checksum that reading does not check, checks that.
  std::function<void()> verify{};
};

/// Reads all the elements, in the host's byte order.
std::shared_ptr<spool> unpack(const stored_array& stored);

/// The same array, checked as far as it can be, and quick to read in any order.
stored_array made_ready(stored_array stored);

stored_view as_stored_view(std::shared_ptr<const stored_array> stored);

/// `stored` is the type that the file names. See `npy_options`.
dtype choose_type(const byte_source& file, dtype stored, std::optional<dtype> wanted);

/// The bytes of a dense array, or nothing if its strides would not fit 64 bits.
std::optional<std::int64_t> dense_bytes(dtype type, const dims& shape);

/// Reads `part` of the elements into `buffer`, with no gaps, in the file's order of axes and the
/// host's byte order. Returns where they lie in the buffer.
layout read_part(const stored_array& stored, const layout& part, std::byte* buffer);

}  // namespace restride::detail::io
