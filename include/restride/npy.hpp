#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include <restride/array.hpp>

namespace RESTRIDE_EXPORT restride {

struct npy_options {
  /// What the elements are. A file of plain bytes (`V2`, which is how bfloat16 is stored) takes
  /// any type of their size. Any other file must hold this very type, or `type_error` is thrown.
  std::optional<restride::dtype> dtype{};
  /// The array of a .npz archive to read. An archive of one array does not need it.
  std::optional<std::string> member{};
};

/// Reads a .npy or .npz file, of either order and either byte order, into a dense row-major array
/// on the stream's device. `array_reader` reads a part at a time.
///
/// Throws `type_error` for objects, strings and structures, and `io_error` if the file is damaged,
/// ends early, or goes on after its array. Both come before the elements are allocated.
[[nodiscard]] any_array load_npy(const stream& s, const std::filesystem::path& path,
                                 const npy_options& options = {});

/// Reads row-major little-endian elements, which must fill the file from byte `offset` to its end.
/// One extent may be -1. Throws `io_error` if they do not, or the file cannot be read.
[[nodiscard]] any_array load_raw(const stream& s, const std::filesystem::path& path, dtype type,
                                 const dims& shape, std::int64_t offset = 0);

/// Waits for the stream, and writes a row-major little-endian NumPy file. The source is on the
/// stream's device or the CPU. An existing file is replaced only once the new one is whole. Throws
/// `io_error` if it cannot be written, and `type_error` for float8.
void save_npy(const stream& s, const any_const_view& source, const std::filesystem::path& path);

/// As `save_npy`, with no header, and so for any type.
void save_raw(const stream& s, const any_const_view& source, const std::filesystem::path& path);

}  // namespace RESTRIDE_EXPORT restride
