#pragma once

// Each `open_` function checks its kind of file, and says where the elements are.

#include <memory>
#include <optional>
#include <string>

#include <restride/array_file.hpp>

#include "file.hpp"
#include "stored_array.hpp"

namespace restride::detail::io {

/// True too of a file that ends within the signature.
bool starts_as_npy(const byte_source& file);
stored_array open_npy(std::shared_ptr<const byte_source> bytes, std::optional<dtype> wanted);
/// All that precedes the elements.
std::string npy_preamble_and_header(dtype type, const dims& shape);

bool starts_as_zip(const byte_source& file);
stored_array open_npz(const std::shared_ptr<const input_file>& file,
                      const std::optional<std::string>& member, std::optional<dtype> wanted);

stored_array open_raw(std::shared_ptr<const byte_source> bytes, const read_options& options);

/// Throws `io_error`, with what to do instead, if the file is of a known format that is not read.
void refuse_other_formats(const byte_source& file);

}  // namespace restride::detail::io
