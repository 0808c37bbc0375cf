#include <fmt/core.h>

#include <restride/error.hpp>

#include "formats.hpp"
#include "safetensors_header.hpp"

namespace restride::detail::io {
namespace {

std::int64_t header_length(const byte_source& file) {
  if (file.read_up_to(0, 23) == "version https://git-lfs")
    throw io_error{file.subject() + " is a pointer of Git LFS, and not the file; run git lfs pull"};
  if (file.size() < safetensors_length_bytes) {
    throw io_error{fmt::format("{} is truncated: it has {} bytes, too few for a header",
                               file.subject(), file.size())};
  }
  std::uint64_t length = 0;
  file.read(0, &length, sizeof length);
  if (length > longest_safetensors_header) {
    throw io_error{fmt::format("{} claims a header of {} bytes; the limit is {}", file.subject(),
                               length, longest_safetensors_header)};
  }
  const std::int64_t end = safetensors_length_bytes + static_cast<std::int64_t>(length);
  if (end > file.size()) {
    throw io_error{fmt::format("{} is truncated: its header runs to byte {}, but it has {} bytes",
                               file.subject(), end, file.size())};
  }
  return static_cast<std::int64_t>(length);
}

}  // namespace

bool starts_as_safetensors(const byte_source& file) {
  return file.read_up_to(4, 5) == std::string_view{"\0\0\0\0{", 5};
}

file_contents open_safetensors(const std::shared_ptr<const input_file>& file,
                               std::optional<dtype> wanted) {
  const std::int64_t length = header_length(*file);
  const std::int64_t data = safetensors_length_bytes + length;
  safetensors_header header = parse_safetensors_header(
      file->read_up_to(safetensors_length_bytes, length), file->size() - data, file->subject());
  file->require_unchanged();
  file_contents contents{file->subject(), file_format::safetensors, {}, std::move(header.metadata)};
  contents.members.reserve(header.tensors.size());
  for (tensor_entry& tensor : header.tensors) {
    const tensor_type& type = *tensor.type;
    std::string name = std::move(tensor.name);
    const auto open_tensor = [file, data, wanted, entry = std::move(tensor)] {
      const layout elements = entry.elements();
      return stored_array{
          .bytes = file,
          .elements = {choose_type(*file, elements.dtype(), wanted), elements.shape()},
          .offset = data + entry.bytes.begin,
          .format = file_format::safetensors};
    };
    contents.members.push_back(
        {std::move(name), open_tensor, type.is_foreign && !wanted ? type.name : ""});
  }
  return contents;
}

}  // namespace restride::detail::io
