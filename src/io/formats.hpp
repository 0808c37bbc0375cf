#pragma once

// Each `open_` function checks its kind of file, and says where the elements are.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <restride/files.hpp>

#include "file.hpp"
#include "stored_array.hpp"

namespace restride::detail::io {

/// True too of a file that ends within the signature.
bool starts_as_npy(const byte_source& file);
stored_array open_npy(std::shared_ptr<const byte_source> bytes, std::optional<dtype> wanted);
/// All that precedes the elements.
std::string npy_preamble_and_header(dtype type, const dims& shape);

/// One array of a file. Opening it may still be refused.
struct file_member {
  std::string name;
  std::function<stored_array()> open;
  std::string_view foreign_type{};
};

struct file_contents {
  std::string subject;
  file_format format;
  std::vector<file_member> members{};
  file_metadata metadata{};
};

bool starts_as_zip(const byte_source& file);
file_contents open_npz(const std::shared_ptr<const input_file>& file, std::optional<dtype> wanted);

bool starts_as_safetensors(const byte_source& file);
file_contents open_safetensors(const std::shared_ptr<const input_file>& file,
                               std::optional<dtype> wanted);

/// By content, unless the path is a folder or an index.
file_contents open_contents(std::string_view operation, const std::filesystem::path& path,
                            const read_options& options);
/// The one that is named, or else the only one. Throws `io_error` otherwise.
const file_member& choose_member(const file_contents& contents,
                                 const std::optional<std::string>& wanted);
/// That member, which says whether the file holds others.
stored_array open_member(const file_contents& contents, const file_member& member);

stored_array open_raw(std::shared_ptr<const byte_source> bytes, const read_options& options);

/// Throws `io_error`, with what to do instead, if the file is of a known format that is not read.
void refuse_other_formats(const byte_source& file);

}  // namespace restride::detail::io
